# R's answers for mixed models, on a made-up table of pupils that it writes to mixed.csv.
# Needs emmeans, jsonlite, lmerTest and numDeriv.
suppressMessages(for (name in c("emmeans", "jsonlite", "lmerTest")) library(name, character.only = TRUE))
set.seed(3)
n <- 420
d <- data.frame(school = sample(14, n, TRUE), class = sample(5, n, TRUE), rater = sample(9, n, TRUE),
  x = round(rnorm(n, 5), 2), arm = sample(c("a", "b", "c"), n, TRUE), w = sample(4, n, TRUE))
groups <- with(d, rnorm(14)[school] + rnorm(14, 0, 0.6)[school] * (x - 5) + rnorm(70, 0, 0.7)[5 * school - 5 + class] + rnorm(9, 0, 0.5)[rater])
d <- transform(d, y = round(3 + x / 2 + (arm == "b") + groups + rnorm(n), 2), passed = rbinom(n, 1, plogis(groups + x / 3 - 1.5)),
  count = rpois(n, w * exp(groups / 3)), right = rbinom(n, 8, plogis(groups / 2)))
write.csv(d, "tests/oracle/mixed.csv", row.names = FALSE)
d <- transform(d, arm = factor(arm), school = factor(school), class = factor(class), rater = factor(rater))

records <- function(...) data.frame(..., row.names = NULL, check.names = FALSE)
tight <- list(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-10))
new <- data.frame(school = c(2, 9), class = c(1, 3), rater = c(4, 7), x = c(4, 6.5), arm = c("a", "c"), w = 2)
prediction <- function(model) list(path = "/predict", body = list(data = as.list(new)),
  want = list(predictions = records(fit = predict(model, new, type = "response"))))

linear <- function(formula, request = list(), rows = d) {
  rows$prior <- if (is.null(request$weights)) 1 else rows$w
  model <- lmer(as.formula(formula), rows, REML = is.null(request$method), weights = prior, control = do.call(lmerControl, tight))
  table <- coef(summary(model))
  means <- as.data.frame(emmeans(model, "arm", lmer.df = "satterthwaite", data = rows))
  test <- contest(model, diag(nrow(table))[3:4, ])
  h <- hatvalues(model)
  standardized <- sqrt(rows$prior) * residuals(model, "response") / sigma(model) / sqrt(1 - h)
  # RESET by generalised least squares, at the fitted variances.
  whiten <- solve(t(chol(diag(1 / rows$prior) + as.matrix(crossprod(getME(model, "A"))))))
  fixed <- predict(model, re.form = NA)
  rss <- function(x) sum(lm.fit(whiten %*% x, whiten %*% rows$y)$residuals^2)
  reset <- (rss(getME(model, "X")) - rss(cbind(getME(model, "X"), poly(fixed, 3)))) / sigma(model)^2 / 2
  checks <- list(tests = list(reset = list(statistic = reset), shapiro_wilk = list(statistic = unname(shapiro.test(standardized)$statistic)),
    breusch_pagan = if (is.null(request$weights)) list(statistic = nrow(rows) * summary(lm(standardized^2 ~ x + arm, rows))$r.squared) else setNames(list(), character())))
  if (nrow(rows) == n) checks$rows <- head(records(leverage = h, standardized = standardized, cooks_distance = standardized^2 * h / (1 - h) / sum(h)), 3)
  list(request = c(list(formula = formula), request),
    summary = list(coefficients = records(estimate = table[, 1], std_error = table[, 2], df = table[, 3]),
      sigma = sigma(model), log_likelihood = c(logLik(model)), aic = AIC(model), warnings = list()),
    asks = list(prediction(model), list(path = "/fit/{id}/diagnostics?limit=3", want = checks),
      # A fitted row's error is its leverage's share of the residual variance (Henderson 1975).
      list(path = "/predict", body = list(data = as.list(head(rows, 3))),
        want = list(predictions = records(std_error = sigma(model) * head(sqrt(hatvalues(model) / rows$prior), 3)))),
      list(path = "/fit/{id}/means", body = list(of = list("arm")), want = list(means = records(estimate = means$emmean, std_error = means$SE, df = means$df))),
      list(path = "/fit/{id}/test", body = list(hypotheses = list("armb = 0", "armc = 0")), want = list(joint = list(statistic = test$`F value`, df2 = test$DenDF)))))
}
# glmer's criterion is too noisy for its curvature to have four digits, so this one solves for the modes in full.
laplace <- function(model, parameters) {
  own <- getME(model, c("Lambdat", "Lind", "Zt", "X", "y", "offset", "theta"))
  own$Lambdat@x <- parameters[own$Lind]
  z <- t(as.matrix(own$Lambdat %*% own$Zt))
  fixed <- drop(own$X %*% parameters[-seq_along(own$theta)]) + own$offset
  prior <- weights(model)
  u <- numeric(ncol(z))
  for (step in 1:20) {
    mu <- family(model)$linkinv(fixed + drop(z %*% u))
    information <- crossprod(z, z * prior * family(model)$variance(mu)) + diag(ncol(z))
    change <- drop(solve(information, crossprod(z, prior * (own$y - mu)) - u))
    u <- u + change / max(1, abs(change))
  }
  sum(family(model)$dev.resids(own$y, mu, prior)) + sum(u^2) + c(determinant(information)$modulus)
}
generalised <- function(formula, family) {
  model <- glmer(as.formula(formula), d, family, control = do.call(glmerControl, c(tight, tolPwrss = 1e-13)))
  criterion <- function(parameters) laplace(model, parameters)
  curvature <- numDeriv::hessian(criterion, unlist(getME(model, c("theta", "fixef"))))
  errors <- tail(sqrt(diag(solve(curvature / 2))), length(fixef(model)))
  list(request = list(formula = formula, family = family),
    summary = list(coefficients = records(estimate = fixef(model), std_error = errors), log_likelihood = c(logLik(model))),
    asks = list(prediction(model)))
}

slopes <- lmer(y ~ x + arm + (x | school), d, control = do.call(lmerControl, tight))
effects <- as.data.frame(ranef(slopes))
effects <- effects[order(as.numeric(as.character(effects$grp))), ]
with_slopes <- linear("y ~ x + arm + (x | school)")
with_slopes$summary$random <- list(list(group = "school", levels = 14, std_devs = unname(attr(VarCorr(slopes)$school, "stddev")),
  correlations = unname(attr(VarCorr(slopes)$school, "correlation"))))
with_slopes$asks <- c(with_slopes$asks, list(list(path = "/fit/{id}/random-effects",
  want = list(effects = records(level = as.character(effects$grp), term = effects$term, estimate = effects$condval, std_error = effects$condsd)))))

write_json(list(
  with_slopes,
  linear("y ~ x + arm + (x || school)"),
  linear("y ~ x + arm + (1 | school/class)", list(method = "maximum_likelihood")),
  linear("y ~ x + arm + (1 | school:class) + (1 | rater)", list(weights = "w")),
  linear("y ~ x + arm + (x | school) + (1 | school:class) + (1 | rater)", list(subset = "x > 4"), subset(d, x > 4)),
  linear("y ~ x + arm + (1 | school)", list(frequency = "w"), d[rep(1:n, d$w), ]),
  generalised("passed ~ x + arm + (1 | school/class)", "binomial"),
  generalised("cbind(right, 8 - right) ~ x + (1 | school) + (1 | rater)", "binomial"),
  generalised("count ~ x + offset(log(w)) + (x | school)", "poisson")
), "tests/oracle/mixed.json", auto_unbox = TRUE, digits = NA)
