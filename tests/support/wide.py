"""The pytest plugin of .ci/wide: a skip is a failure, and tests can be chosen by fixture."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--using", metavar="FIXTURE", help="only the tests that use this fixture")


def pytest_collection_modifyitems(config, items):
    if fixture := config.getoption("--using"):
        items[:] = [item for item in items if fixture in item.fixturenames]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped((yield))


def _failed_if_skipped(report):
    if report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"NOT RUN. {report.longrepr[2]}"
    return report
