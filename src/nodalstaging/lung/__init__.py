"""HAL and HOMER: models as data, N stage from nodes, cohort validation."""
