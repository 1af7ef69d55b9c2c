import pytest

from optmemd.summarizer.grounding import Rejected, accepted_line

NOTES = [
    "Uploads over 8 MB fail on db-stg-2 since v1.4; see OPS-212 and src/upload/limits.py.",
    "Ana raised client_max_body_size to 50 MB after two days; 1,200 uploads were retried.",
]


@pytest.mark.parametrize(
    ("sources", "line"),
    [
        (NOTES, "Ana fixed failing uploads on db-stg-2 (OPS-212): limit raised from 8MB to 50MB."),
        (NOTES, "After 2 days Ana raised client_max_body_size; 1200 uploads retried, v1.4."),
        (
            ["デプロイは毎週火曜日に行う。", "ステージングのDBをPostgres 16に更新した。"],
            "デプロイは火曜日、ステージングDBはPostgres 16に更新済み。",
        ),
        (
            ["上传超过8MB会失败。", "把限制提高到50MB后问题解决。"],
            "上传限制已从8MB提高到50MB，失败问题已解决。",
        ),
        (["การอัปโหลดไฟล์ล้มเหลว", "แก้ไขการอัปโหลดแล้ว"], "แก้ไขการอัปโหลดไฟล์ที่ล้มเหลวแล้ว"),
        (
            ["Мы перенесли базу данных в Берлин.", "Резервные копии делаются ночью."],
            "База данных перенесена в Берлин, копии ночью.",
        ),
    ],
)
def test_good_summaries_pass(sources, line):
    assert accepted_line(line, sources, 280) == line


@pytest.mark.parametrize(
    "answer", ['"Uploads fail."', "<think>hm\n7</think>\nUploads fail.", "hm</think>Uploads fail."]
)
def test_wrapping_is_taken_off(answer):
    assert accepted_line(answer, NOTES, 280) == "Uploads fail."


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("", "empty"),
        ("<think>Uploads fail, so", "empty"),
        ("You've hit your limit", "does not summarise"),
        ("Here is a one-line summary of the uploads:", "does not summarise"),
        ("Sure! Here is the summary.", "does not summarise"),
        ("Uploads over 8 MB fail, Ana raised it; A summary is one line.", "does not summarise"),
        ("Uploads fail with postgres://app:FAKEpass123@db", "a password in a URL"),
        ("...", "does not summarise"),
        ("42", "not in the notes"),
        ("您已达到使用上限", "does not summarise"),
        ("Summary below\nUploads fail.", "one line"),
        ("Uploads fail " * 30, "Too long"),
        ("Uploads fail after five days.", "'five'"),
        ("Uploads over 8 GB fail.", "'8 GB'"),
        ("Uploads fail on db-prod.", "'db-prod'"),
        ("Uploads over 80 MB fail.", "'80'"),
        ("2026-03-02: uploads fail.", "'2026'"),
        ("Uploads fail since v1.5.", "'1.5'"),
        ("Uploads fail on db-prod-2.", "'db-prod-2'"),
        ("Ana raised max_upload_size; uploads retried.", "'max_upload_size'"),
        ("Uploads fail; see src/upload/quota.py.", "quota.py"),
        ("Uploads fail on MySQL since Ana raised it.", "'MySQL'"),
    ],
)
def test_bad_lines_are_refused_with_a_reason(answer, reason):
    with pytest.raises(Rejected, match=reason):
        accepted_line(answer, NOTES, 280)
