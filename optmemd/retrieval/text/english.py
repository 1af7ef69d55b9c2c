"""What retrieval knows of English. Other languages get the rest of the pipeline."""

import re

# Any text may have these, however rare they are in one memory.
EVERYDAY_WORDS = """
able above across actually add added adding again against ago ahead all allow almost along already
alright always another anybody anymore anyone anything anyway anywhere around ask asked away back
bad basically because become best better between big bit both bring came cannot carry case certain
change changed check come comes coming could couple day days decide definitely didn differ
difference different doesn don done down each earlier early easy either else end enough even ever
every everyone everything exactly example explain far feel few find fine first fix found full
general get gets getting give given go goes going gone good got great guess half happen happens hard
help hey hi hmm hold however idea instead isn just keep keeps kind know last later learn least leave
left less let like likely line list little ll long look looks lot made make makes making many maybe
mean means memories mind more most move much must need needs never new next nice nobody none nope
note nothing off oh ok okay old once one ones only other others out over own part people per perhaps
pick place please pls point pretty probably problem put quick quickly quite rather re read ready
real really recap remember remind rest right same save say says second see seem seems set short show
similar simple since small somebody someone something sometimes somewhere soon sorry sort sound
sounds start still stop stuff such summarise summarize summary sure take takes tell thank thanks
thing things think though thought three through time times today together too took toward tried
trouble try trying turn two under until up upon use used uses using usual usually ve very via wait
want wanted wants wasn way ways well went whatever whats whether whole within without won work
worked working works worth write wrong yeah yep yes yesterday yet
"""
IRREGULAR_VERBS = """
become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught
choose/chose/chosen come/came draw/drew/drawn drive/drove/driven eat/ate/eaten fall/fell/fallen
feel/felt find/found fly/flew/flown forget/forgot/forgotten freeze/froze/frozen get/got
give/gave/given go/went grow/grew/grown hang/hung hear/heard hide/hid/hidden hold/held keep/kept
know/knew/known lead/led leave/left lose/lost make/made mean/meant meet/met pay/paid run/ran
say/said see/saw/seen sell/sold send/sent sing/sang/sung sleep/slept speak/spoke/spoken spend/spent
stick/stuck take/took/taken teach/taught tell/told think/thought throw/threw/thrown wear/wore/worn
win/won write/wrote/written
"""
CHANGE = re.compile(
    r"\b(?:now|nowadays|no longer|no more|any ?more|instead of|moved|switched|replace[ds]"
    r"|supersed\w+|amended|corrected|correction"
    r"|changed|migrated|renamed|upgraded|raised|lowered|dropped|removed|gone|retired"
    r"|deprecated|uninstalled|shut down|took over|old|used to|previous(?:ly)?|former(?:ly)?|since"
    r"|as of)\b"
)
THE_PAST = re.compile(r"\b(?:did|was|were|had|used to|ago|before|old|original|previous|first)\b")
TROUBLE = re.compile(r"error|exception|fail|fatal|panic|denied|refused|cannot|not found")
