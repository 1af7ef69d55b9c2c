"""English words that any text may have, however rare they are in one memory."""

EVERYDAY_WORDS = """
able above across actually add added adding again against ago ahead all allow almost along already
alright always another anybody anymore anyone anything anyway anywhere around ask asked away back
bad basically because become best better between big bit both bring came cannot carry case certain
change changed check come comes coming could couple day days definitely didn differ difference
different doesn don done down each earlier early easy either else end enough even ever every
everyone everything exactly example explain far feel few find fine first fix found full general get
gets getting give given go goes going gone good got great guess half happen happens hard help hey hi
hmm hold however idea instead isn just keep keeps kind know last later least leave left less let
like likely line little ll long look looks lot made make makes making many maybe mean means mind
more most move much must need needs never new next nice nobody none nope nothing off oh ok okay old
once one ones only other others out over own part people per perhaps pick place please pls point
pretty probably problem put quick quickly quite rather re read ready real really remember remind
rest right same say says second see seem seems set short show similar simple since small somebody
someone something sometimes somewhere soon sorry sort sound sounds start still stop stuff such sure
take takes tell thank thanks thing things think though thought three through time times today
together too took toward tried trouble try trying turn two under until up upon use used uses using
usual usually ve very via wait want wanted wants wasn way ways well went whatever whats whether
whole within without won work worked working works worth write wrong yeah yep yes yesterday yet
"""
