"""What all predictors share: distributions, transforms, folds and scores."""
