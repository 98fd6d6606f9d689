"""Maps from covariates: forests, other learners, classes and the blend."""
