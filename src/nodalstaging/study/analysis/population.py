"""Whose reads a study analyses. The report and the export both ask here, so that they give one answer."""

from nodalstaging.study.analysis_plan import Population
from nodalstaging.study.results import NodeRead, StudyResults


def analysed_readers(results: StudyResults, population: Population | None = None) -> set[str]:
    """Name the readers in the protocol's population, or in another."""
    population = population or results.protocol.analysis.population
    return {
        reader.name
        for reader in results.readers
        if population is Population.ALL_PAIRS
        or (not reader.withdrawn and (population is Population.NOT_WITHDRAWN or reader.finished))
    }


def analysed_reads(results: StudyResults, population: Population | None = None) -> list[NodeRead]:
    """List the population's reads of nodes with a certain pathology, unassessable ones included."""
    readers, nodes = analysed_readers(results, population), {node.id for node in results.nodes}
    return [read for read in results.reads if read.reader in readers and read.node in nodes]
