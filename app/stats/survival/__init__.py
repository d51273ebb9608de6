"""Cox's partial likelihood, and the sums over risk sets that it needs."""
