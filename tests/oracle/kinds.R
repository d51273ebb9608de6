# R's answers for ratings, choices, survival, instruments, quantiles, penalties and curves, on a made-up table that it
# writes to kinds.csv. Needs AER, emmeans, glmnet, jsonlite, nnet, numDeriv, ordinal, quantreg, survey and survival.
suppressMessages(for (name in c("AER", "emmeans", "glmnet", "jsonlite", "nnet", "ordinal", "quantreg", "survey")) library(name, character.only = TRUE))
set.seed(5)
n <- 300
d <- data.frame(x = round(rnorm(n, 5), 3), u = round(runif(n, 0, 4), 3), arm = sample(c("a", "b", "c"), n, TRUE), site = sample(4, n, TRUE),
  firm = sample(30, n, TRUE), w = round(runif(n, 0.5, 3), 2), z1 = round(rnorm(n), 3), z2 = round(rnorm(n), 3), z3 = round(rnorm(n), 3), fold = rep(1:5, n / 5))
risk <- with(d, 0.6 * (x - 5) + 0.7 * (arm == "b") - 0.2 * u)
shock <- rnorm(n)
d <- transform(d, grade = findInterval(risk + rlogis(n), c(-1.5, 0, 1)) + 1, time = ceiling(rexp(n, exp(risk) / 12)), dead = rbinom(n, 1, 0.75),
  case = rbinom(n, 1, plogis(risk)), price = round(z1 + z2 / 2 + x / 3 + shock + rnorm(n), 3), size = round(z3 - z2 + shock / 2 + rnorm(n), 3),
  dose = rep(c(0.1, 0.3, 1, 3, 10, 30), n / 6))
d <- transform(d, y = round(2 - price + size / 2 + risk + shock + rnorm(n) * (1 + u / 2), 3), entry = floor(time * runif(n) * rbinom(n, 1, 0.5)),
  signal = round(0.2 + (2 + (arm == "b") / 4) * plogis(log(dose) / 0.8) + rnorm(n, 0, 0.1), 3))
write.csv(d, "tests/oracle/kinds.csv", row.names = FALSE)
d$arm <- factor(d$arm)

records <- function(...) data.frame(..., row.names = NULL, check.names = FALSE)
table_of <- function(estimates, covariance) records(estimate = unname(estimates), std_error = sqrt(unname(diag(covariance))))
new <- data.frame(x = c(4, 6.5), u = c(1, 3), arm = c("a", "c"), site = c(2, 4), firm = c(3, 7), price = c(1, 2), size = c(0, 1), z1 = 0, z2 = 1, z3 = -1, dose = c(0.5, 7), w = 2)
predicts <- function(want, ...) list(path = "/predict", body = list(data = as.list(new), ...), want = list(predictions = want))
get <- function(path, want, ...) list(path = paste0("/fit/{id}/", path), want = want, ...)
post <- function(path, body, want, ...) get(path, want, body = body, ...)
case <- function(formula, request, summary, ...) list(request = c(list(formula = formula), request), summary = summary, asks = list(...))
chi <- function(statistic, df) list(statistic = unname(statistic), df = unname(df))
survey_of <- svydesign(~firm, strata = ~site, weights = ~w, data = d, nest = TRUE)
as_survey <- list(sampling_weights = "w", strata = "site", cluster = "firm")

# Averages of chances, and their errors by the delta method, from a function of the parameters.
averages <- function(chances, parameters, covariance) {
  delta <- function(f) { g <- numDeriv::jacobian(f, parameters); table_of(f(parameters), g %*% covariance %*% t(g)) }
  mean_at <- function(p, rows) colMeans(chances(p, rows))
  slope <- function(p) (mean_at(p, transform(d, x = x + 1e-4)) - mean_at(p, transform(d, x = x - 1e-4))) / 2e-4
  cells <- function(p) c(t(sapply(levels(d$arm), function(a) mean_at(p, expand.grid(x = mean(d$x), arm = factor(a, levels(d$arm)), site = 1:4)))))
  list(post("effects", list(variables = list("x")), list(effects = delta(slope)), rel = 1e-4), post("means", list(of = list("arm")), list(means = delta(cells)), rel = 1e-5))
}
chance_rows <- function(p) lapply(1:2, function(i) list(probabilities = as.list(setNames(p[i, ], 1:4))))
terms_of <- function(rows) model.matrix(~ x * arm + factor(site, 1:4), rows)

ordinal <- function(link) {
  fit <- function(formula) clm(formula, data = transform(d, grade = factor(grade)), link = link, control = list(gradTol = 1e-11))
  model <- fit(grade ~ x * arm + factor(site))
  cdf <- if (link == "logit") plogis else pnorm
  chances <- function(p, rows) t(apply(cbind(0, cdf(outer(-drop(terms_of(rows)[, -1, drop = FALSE] %*% p[-(1:3)]), p[1:3], "+")), 1), 1, diff))
  table <- table_of(coef(model), vcov(model))
  steps <- sapply(list(grade ~ 1, grade ~ x, grade ~ x + arm, grade ~ x + arm + factor(site), formula(model)), function(f) logLik(fit(f)))
  do.call(case, c(list("grade ~ x * arm + factor(site)", list(family = "ordinal", link = link),
    list(coefficients = table[-(1:3), ], thresholds = table[1:3, ], aic = AIC(model), lr_test = chi(2 * (steps[5] - steps[1]), 8)),
    predicts(chance_rows(chances(coef(model), transform(new, arm = factor(arm, levels(d$arm)))))),
    get("anova", list(terms = c(lapply(2 * diff(steps), function(s) list(statistic = s)), list(list(term = "Residuals"))))),
    list(path = "/fit/compare", smaller = "grade ~ x", want = list(models = list(list(df = NULL), chi(2 * (steps[5] - steps[2]), 7))))),
    averages(chances, coef(model), vcov(model))))
}
# The score test of proportional odds, from the derivatives of the chances in the model with a slope for each cut.
proportional_odds <- function() {
  model <- clm(factor(grade) ~ x + u, data = d, control = list(gradTol = 1e-11))
  chances <- function(p) t(apply(cbind(0, plogis(cbind(1, -d$x, -d$u) %*% matrix(p, 3, byrow = TRUE)), 1), 1, diff))
  point <- c(model$alpha, rep(model$beta, each = 3))
  slopes <- numDeriv::jacobian(function(p) c(chances(p)), point)
  score <- colSums(slopes * c(outer(d$grade, 1:4, "==") / chances(point)))
  statistic <- drop(score %*% solve(crossprod(slopes / sqrt(c(chances(point)))), score))
  case("grade ~ x + u", list(family = "ordinal"), list(kind = "ordinal"), get("diagnostics", list(tests = list(proportional_odds = chi(statistic, 4)))))
}
ordinal_errors <- function() {
  model <- clm(factor(grade) ~ x + arm, data = d, control = list(gradTol = 1e-11))
  polr_fit <- MASS::polr(factor(grade) ~ x + arm, d, start = c(model$beta, model$alpha), Hess = TRUE)
  scores <- rowsum(estfun(polr_fit), d$firm) %*% vcov(model)[c(4:6, 1:3), c(4:6, 1:3)]
  surveyed <- svyolr(factor(grade) ~ x + arm, survey_of, control = list(reltol = 1e-15))
  list(case("grade ~ x + arm", list(family = "ordinal", cluster = "firm"), list(coefficients = table_of(model$beta, crossprod(scores)[1:3, 1:3] * 30 / 29))),
    case("grade ~ x + arm", c(list(family = "ordinal"), as_survey), list(kind = "ordinal"),
      get("summary", list(coefficients = table_of(coef(surveyed), vcov(surveyed))[1:3, ]), rel = 1e-3)))
}
multinomial <- function() {
  fit <- function(formula) multinom(formula, d, trace = FALSE, reltol = 1e-16, maxit = 5000, Hess = TRUE)
  model <- fit(grade ~ x * arm + factor(site))
  chances <- function(p, rows) { e <- exp(cbind(0, terms_of(rows) %*% matrix(p, ncol = 3))); e / rowSums(e) }
  parameters <- c(t(coef(model)))
  found <- averages(chances, parameters, vcov(model))
  for (i in 1:2) found[[i]]$rel <- 1e-3
  do.call(case, c(list("grade ~ x * arm + factor(site)", list(family = "multinomial"), list(aic = AIC(model)),
    get("summary", list(coefficients = table_of(parameters, vcov(model))), rel = 1e-4, tiny = 1e-5),
    c(predicts(chance_rows(predict(model, new, "probs"))), rel = 1e-4),
    list(path = "/fit/compare", smaller = "grade ~ x", want = list(models = list(list(df = NULL), chi(deviance(fit(grade ~ x)) - deviance(model), 21))))), found))
}

tight <- coxph.control(eps = 1e-13, toler.chol = 1e-14, iter.max = 50)
cox <- function(formula, request = list()) {
  model <- if (is.null(request$cluster)) coxph(as.formula(formula), d, control = tight, model = TRUE) else coxph(as.formula(formula), d, control = tight, cluster = firm, model = TRUE)
  curves <- lapply(1:2, function(i) with(summary(survfit(model, new[i, ]), times = c(2, 9.5)), list(survival = records(estimate = c(surv), conf_low = c(lower), conf_high = c(upper)))))
  zph <- cox.zph(model)$table
  last <- nrow(zph)
  checks <- list(tests = list(proportional_hazards = chi(zph[last, 1], zph[last, 2])), term_tests = records(statistic = zph[-last, 1], df = zph[-last, 2]),
    rows = head(records(residual = residuals(model), standardized = residuals(model, "deviance")), 20))
  risk <- predict(model, new, se.fit = TRUE)
  case(formula, request, list(coefficients = table_of(coef(model), vcov(model)), log_likelihood = model$loglik[2], bic = BIC(model), concordance = concordance(model)$concordance),
    predicts(curves, times = c(2, 9.5)), get("diagnostics?limit=20", checks), predicts(records(link_fit = risk$fit)))
}
cox_tests <- function() {
  model <- coxph(Surv(time, dead) ~ x + arm + u, d, control = tight)
  surveyed <- svycoxph(Surv(time, dead) ~ x + arm, survey_of, control = tight)
  tests <- function(statistics) list(terms = c(lapply(statistics, function(s) list(statistic = s)), list(list(term = "Residuals"))))
  list(case("Surv(time, dead) ~ x + arm + u", list(), list(lr_test = chi(2 * diff(model$loglik), 4)),
      get("anova", tests(anova(model)$Chisq[-1])), get("anova?type=2", tests(drop1(model, test = "Chisq")$LRT[-1]))),
    case("Surv(time, dead) ~ x + arm", as_survey, list(coefficients = table_of(coef(surveyed), vcov(surveyed)))))
}
conditional <- function() {
  model <- clogit(case ~ x + arm + strata(firm), d, control = tight)
  case("case ~ x + arm | firm", list(family = "binomial"), list(coefficients = table_of(coef(model), vcov(model)), log_likelihood = model$loglik[2], lr_test = chi(2 * diff(model$loglik), 3)))
}

instrumented <- function(formula, as_ivreg, terms, request = list(), errors = vcov) {
  model <- if (is.null(request$weights)) ivreg(as_ivreg, data = d) else ivreg(as_ivreg, data = d, weights = w)
  tests <- summary(model, vcov. = if (identical(errors, vcov)) NULL else errors, diagnostics = TRUE)$diagnostics
  stages <- grep("Weak", rownames(tests))
  case(formula, request, list(coefficients = table_of(coef(model)[terms], errors(model)[terms, terms]), sigma = model$sigma, r_squared = summary(model)$r.squared,
    first_stage = records(statistic = tests[stages, 3], df1 = tests[stages, 1]), wu_hausman = list(statistic = tests["Wu-Hausman", 3]), sargan = chi(tests["Sargan", 3], tests["Sargan", 1])),
    predicts(records(fit = predict(model, new))))
}
instruments <- function() {
  plain <- function(...) instrumented("y ~ x + arm | price + size ~ z1 + z2 + z3", y ~ x + arm + price + size | x + arm + z1 + z2 + z3, 1:6, ...)
  model <- ivreg(y ~ x + price | x + z1 + z2, data = d)
  # A survey's errors are those of the total of the rows' influences.
  surveyed <- ivreg(y ~ x + price | x + z1 + z2, data = d, weights = w)
  projected <- cbind(1, d$x, fitted(lm(price ~ x + z1 + z2, d, weights = w)))
  influences <- (projected * residuals(surveyed)) %*% solve(crossprod(projected, projected * d$w))
  list(plain(), plain(list(weights = "w")), plain(list(std_errors = "hc0"), sandwich),
    instrumented("y ~ x | firm + site | price ~ z1 + z2", y ~ x + price + factor(firm) + factor(site) | x + z1 + z2 + factor(firm) + factor(site), 2:3),
    case("y ~ x | price ~ z1 + z2", list(cluster = "firm"), list(coefficients = table_of(coef(model), vcovCL(model, ~firm, type = "HC1")))),
    case("y ~ x | price ~ z1 + z2", as_survey, list(coefficients = table_of(coef(surveyed), vcov(svytotal(influences, survey_of))))))
}
quantile_fit <- function(tau, request = list()) {
  rows <- transform(d, prior = if (is.null(request$weights)) 1 else w)
  model <- rq(y ~ x + u + price, tau, rows, weights = prior)
  loss <- function(fit) sum(rows$prior * residuals(fit) * (tau - (residuals(fit) < 0)))
  found <- summary(model, se = "nid", covariance = TRUE)
  test <- drop(coef(model)[3:4] %*% solve(found$cov[3:4, 3:4], coef(model)[3:4])) / 2
  case("y ~ x + u + price", c(list(method = "quantile", tau = tau), request), list(coefficients = table_of(coef(model), found$cov), pseudo_r_squared = 1 - loss(model) / loss(suppressWarnings(rq(y ~ 1, tau, rows, weights = prior)))),
    predicts(records(fit = predict(model, new))), list(path = "/fit/compare", smaller = "y ~ x", want = list(test = "wald_f", models = list(list(df = NULL), chi(test, 2)))))
}
penalised <- function(response, family, alpha, rule, request = list()) {
  x <- model.matrix(~ x + u + arm + price + size + z1 + z2 + z3, d)[, -1]
  given <- list(x, d[[response]], family = family, alpha = alpha, weights = if (is.null(request$weights)) rep(1, n) else d$w, thresh = 1e-20, maxit = 1e7)
  found <- do.call(cv.glmnet, c(given, list(foldid = d$fold)))
  lambda <- found[[paste0("lambda.", rule)]]
  case(paste(response, "~ x + u + arm + price + size + z1 + z2 + z3"), c(list(family = family, method = "elastic_net", alpha = alpha, lambda = rule, fold_by = "fold"), request),
    list(coefficients = records(estimate = as.numeric(coef(found, s = lambda))), penalty = list(lambda = lambda)),
    get("summary", list(penalty = list(path = records(lambda = found$lambda, cv_error = found$cvm, cv_std_error = found$cvsd))), rel = 1e-4))
}

curve <- function(request = list()) {
  rows <- transform(d, prior = if (is.null(request$weights)) 1 else w)
  fit <- function(formula, ...) nls(formula, rows, weights = prior, control = list(tol = 1e-7), ...)
  small <- fit(signal ~ SSfpl(log(dose), A, B, mid, scal), start = c(A = 0.2, B = 2, mid = 0.1, scal = 0.8))
  formula <- 'signal ~ SSfpl(log(dose), A, B + more * (arm == "b"), mid, scal)'
  large <- fit(signal ~ A + (B + more * (arm == "b") - A) / (1 + exp((mid - log(dose)) / scal)), start = c(coef(small), more = 0))
  errors <- if (is.null(request$std_errors)) vcov(small) else sandwich(small)
  at <- function(p, dose) p[1] + (p[2] - p[1]) * plogis((log(dose) - p[3]) / p[4])
  spread <- function(dose) { g <- numDeriv::jacobian(at, coef(small), dose = dose); sqrt(diag(g %*% errors %*% t(g))) }
  edge <- function(dose, side) at(coef(small), dose) + side * qt(0.975, n - 4) * sqrt(spread(dose)^2 + sigma(small)^2 / if (is.null(request$weights)) 1 else 2)
  solve_for <- function(side) uniroot(function(dose) edge(dose, side) - 1.1, c(0.1, 30), tol = 1e-12)$root
  cells <- lm(signal ~ factor(dose), rows, weights = prior)
  c(list(case("signal ~ SSfpl(log(dose), A, B, mid, scal)", request, list(coefficients = table_of(coef(small), errors), aic = AIC(small)),
    predicts(records(fit = at(coef(small), new$dose), std_error = spread(new$dose), pred_high = edge(new$dose, 1))),
    post("inverse", c(list(variable = "dose", responses = list(1.1)), if (!is.null(request$weights)) list(at = list(w = 2))), list(estimates = records(estimate = solve_for(0), conf_low = solve_for(1), conf_high = solve_for(-1)))),
    get("diagnostics", list(tests = list(lack_of_fit = list(statistic = (deviance(small) - deviance(cells)) / 2 / sigma(cells)^2)))))),
    if (!length(request)) list(case(formula, list(start = as.character(toJSON(as.list(round(coef(large), 1)), auto_unbox = TRUE))), list(coefficients = table_of(coef(large), vcov(large))))))
}

cases <- c(lapply(c("logit", "probit"), ordinal), list(proportional_odds(), multinomial()), ordinal_errors(),
  list(cox("Surv(time, dead) ~ x + arm"), cox("Surv(time, dead) ~ x * arm + strata(site)"), cox("Surv(entry, time, dead) ~ x + u + strata(site)"),
    cox("Surv(entry, time, dead) ~ x + arm", list(cluster = "firm")), conditional()), cox_tests(), instruments(),
  list(quantile_fit(0.5), quantile_fit(0.15), quantile_fit(0.8, list(weights = "w"))),
  list(penalised("y", "gaussian", 1, "min"), penalised("y", "gaussian", 0, "1se"), penalised("y", "gaussian", 0.4, "1se", list(weights = "w")),
    penalised("case", "binomial", 1, "min"), penalised("case", "binomial", 0.2, "1se")),
  curve(), curve(list(weights = "w")), curve(list(std_errors = "hc0")))
write_json(cases, "tests/oracle/kinds.json", auto_unbox = TRUE, digits = 12, null = "null")
