"""A Model (features, classifier and quantifier), its training and its evaluation."""
