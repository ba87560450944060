"""Questions of a study's own, one of each kind."""

from nodalstaging.study.questions import Question, QuestionKind, Scope, ready_made

MUSCLE = Question("muscle", "Does it touch the muscle?", options=("No", "Yes", "Unsure"), required=True)
CONFIDENCE = Question("confidence", "Confidence", kind=QuestionKind.SLIDER)
COUNT = Question("count", "Abnormal nodes", Scope.SCAN, QuestionKind.NUMBER, highest=40, whole=True)
ARTEFACTS = Question("artefacts", "Artefacts", Scope.SCAN, QuestionKind.SEVERAL, ("Dental", "Motion"))
EVERY_QUESTION = (*ready_made("signs", "grade", "comment", "survey"), MUSCLE, CONFIDENCE, COUNT, ARTEFACTS)
