"""Mixed models, by penalised least squares (Bates, Mächler, Bolker and Walker 2015)."""
