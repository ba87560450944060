"""What the authors have published about their DualNet, and how a user gets it."""

from nodalstaging.ene.dualnet.card import WHOSE_ACCURACY, ModelCard, OperatingPoint

WEIGHTS_PAGE = "https://github.com/bhkann/DualNet-ENE/blob/main/src/README.md"
HOW_TO_INSTALL = (
    "No model is installed for a patient's scan. Download the published DualNet weights (.h5), linked from "
    f"{WEIGHTS_PAGE}. Then choose that file in ENEScreen, or run 'nodalstaging model import WEIGHTS.h5 --out "
    "dualnet.onnx' and give '--model dualnet.onnx'."
)
AUTHORS_THRESHOLD = OperatingPoint(
    "authors", "the authors' later choice in AI-ENE (0.3 on the raw output), not the paper's", 0.3
)
LARGE_NODE_MM = 20.0


def out_of_scope(short_axis_mm: float, in_chest: bool = False) -> tuple[str, ...]:
    """Say why a node lies outside the range in which the published weights were shown to work."""
    reasons = []
    if in_chest:
        reasons.append("The node seems to lie in the chest. DualNet was tested on neck nodes only.")
    if round(short_axis_mm, 1) >= LARGE_NODE_MM:  # as it is shown
        reasons.append("The short axis is 20 mm or more. On such nodes the published weights had an AUC of only 0.65.")
    return tuple(reasons)


def imported_card(file_name: str, file_sha256: str, name: str | None = None) -> ModelCard:
    """Make the card of imported weights."""
    return ModelCard(
        name=name or file_name.removesuffix(".h5"),
        origin=(
            f"Imported from {file_name} (SHA-256 {file_sha256}). "
            "Architecture: DualNet, Kann et al., Lancet Digital Health 2023, doi:10.1016/S2589-7500(23)00046-8."
        ),
        licence=(
            "That of the imported weights. The authors of DualNet-ENE exclude clinical and commercial use; "
            "the AI-ENE copy is CC BY-NC-ND 4.0. Do not redistribute."
        ),
        operating_points=(AUTHORS_THRESHOLD,),
        operating_point=AUTHORS_THRESHOLD.key,
        tested_on=(
            "The published weights were tested on pretreatment contrast-enhanced CT only, in HPV-associated "
            "oropharyngeal cancer, without matted nodes (313 nodes in 178 patients of trial E3311)."
        ),
        accuracy=(
            f"{WHOSE_ACCURACY} Published AUC: 0.86 (95% CI 0.82-0.90) on all nodes, but 0.74 on nodes with "
            "a short axis of 10 mm or more and 0.65 on those of 20 mm or more. At the paper's best Youden point, which "
            "is not the 0.3 threshold, sensitivity was about 0.90, specificity 0.71 and positive predictive value 0.48."
        ),
    )
