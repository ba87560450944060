"""The commands that run and analyse a reader study."""

COMMANDS = {
    "study create": "create a reader study",
    "study add": "add scans or readers",
    "study withdraw": "withdraw or replace a reader",
    "study annotate": "add contours and pathology from a spreadsheet",
    "study exclude": "leave a case out, with a reason",
    "study review": "pack the contours for the readers to review",
    "study decide": "list, accept or reject the readers' corrections",
    "study freeze": "compute and freeze the model's results",
    "study pack": "pack a blinded folder for each reader",
    "study update": "bring packs up to date, wherever they are",
    "study release": "release a reader from a crossover's washout",
    "study collect": "bring readers' answers back into the study",
    "study status": "show each reader's progress",
    "study verify": "check every file of a study, and mend it from a backup",
    "study close": "fix the data for analysis",
    "study export": "write the answers as tables",
    "study report": "analyse a study into an HTML report",
    "analyze": "multi-reader analysis of ratings collected elsewhere",
    "power": "readers and cases needed to show a gain, or non-inferiority",
    "sample-size": "cases needed to test an AUC, or to reach a lower limit",
}
