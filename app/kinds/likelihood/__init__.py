"""What the ordinal, multinomial, Cox and conditional logistic models share: each maximises a concave likelihood."""
