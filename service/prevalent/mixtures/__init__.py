"""Two-way Poisson and Gaussian mixtures, and mixture discriminant analysis, on one EM loop."""
