"""The lasso, ridge and the elastic net, on glmnet's scale (Friedman, Hastie and Tibshirani 2010)."""
