"""The endpoints. Each reads its call, asks `analysis`, and hands the result to `store` or `plots`."""
