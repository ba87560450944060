"""One colour for each thing that a study's figures show."""

from nodalstaging.core.pages.figures import COLOURS

UNAIDED_COLOUR, AIDED_COLOUR, MODEL_COLOUR, SHORT_AXIS_COLOUR = COLOURS[:4]
NEUTRAL_COLOUR = "#424a53"  # for what is none of those: a difference, a count, a size
COLOUR_OF = {"Unaided": UNAIDED_COLOUR, "Aided": AIDED_COLOUR, "Model": MODEL_COLOUR, "Short axis": SHORT_AXIS_COLOUR}
