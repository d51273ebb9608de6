# R's answers for the functions of a formula, absorbed effects, and the questions to a model. Needs car, emmeans, fixest,
# jsonlite, lmtest, marginaleffects, MASS and sandwich. For other cases than the tests': Rscript analysis.R FOLDER SEED ROWS
suppressMessages(for (name in c("car", "emmeans", "fixest", "jsonlite", "lmtest", "marginaleffects", "MASS", "sandwich", "splines"))
  library(name, character.only = TRUE))
given <- c(commandArgs(TRUE), c("tests/oracle", "1", "160")[seq_len(3) > length(commandArgs(TRUE))])
set.seed(as.integer(given[2]))
n <- as.integer(given[3])
setFixest_notes(FALSE)
emm_options(cov.keep = character(0))
records <- function(...) data.frame(..., row.names = NULL, check.names = FALSE)

d <- data.frame(
  x = round(rnorm(n, 10, 3), 2), z = round(runif(n, 1, 9), 2), k = sample(c(2, 10, 30, 45, 50), n, TRUE),
  g = sample(c("a", "b", "c"), n, TRUE), h = sample(c("u", "v"), n, TRUE), treated = rbinom(n, 1, 0.5),
  w = sample(1:3, n, TRUE), firm = sample(rep_len(1:20, n)), period = sample(rep_len(2001:2012, n)),
  day = as.character(as.Date("2022-11-20") + sample(900, n))
)
d$region <- d$firm %% 5
d$y <- round(exp(2 + 0.05 * d$x + 0.1 * sin(d$z) + 0.2 * (d$g == "b") + 0.1 * d$treated + d$firm / 40 + rnorm(n, 0, 0.2)), 2)
d$event <- rbinom(n, 1, plogis(0.2 * (d$x - 10) + 0.6 * d$treated))
d$count <- rpois(n, d$y / 3)
write.csv(d, file.path(given[1], "analysis.csv"), row.names = FALSE, quote = FALSE)
year <- function(day) as.POSIXlt(day)$year + 1900
month <- function(day) as.POSIXlt(day)$mon + 1
weekday <- function(day) as.integer(format(as.Date(day), "%u"))

cases <- list()
add <- function(request, summary, ...) cases[[length(cases) + 1]] <<- list(request = request, summary = summary, asks = list(...))
coefficients_of <- function(table) records(term = rownames(table), estimate = table[, 1], std_error = table[, 2], p_value = table[, 4])
few <- head(d, 3)

# Functions. Rows that were fitted must be predicted alike when they come alone.
for (side in c(
  "ns(x, 4) * h", "ns(x, df = 1)", "bs(z)", "bs(z, 6, degree = 2)", "0 + bs(z, df = 5, intercept = TRUE)",
  "ns(z, knots = c(3, 6), Boundary.knots = c(2, 8))", "bs(z, knots = 4:5, Boundary.knots = c(2, 8))",
  "splines::ns(log(z), knots = quantile(log(z), 1:2/3))", "cut(z, 3)", "cut(z, c(-Inf, 3, 6.5, Inf), right = FALSE)",
  "cut(x, quantile(x, c(0, 0.3, 1)), include.lowest = TRUE)", "cut(k * 100, c(0, 1000, 1001, 3000, 5000))",
  "cut(z, c(0, median(z), 10), labels = c('low', 'high')) * x", "cut(z, 0:3 * 3, labels = FALSE)",
  "ifelse(g == 'a', 'first', 'Other') + ifelse(x > 10, log(z), 0)", "pmin(x, z, 7) + pmax(x - 10, 0)",
  "round(z, 1) + round(k/4) + round(k, -1) + ceiling(x) + sign(x - 10) + tanh(z/4)", "I(k%/%7) + I(-x%%3) + as.integer(-z)",
  "as.character(k)", "as.numeric(g == 'a') + I((x - min(x))/(max(x) - min(x))) + I(z > quantile(z, 0.9))",
  "interaction(g, h)", "interaction(h, k > 10, treated, sep = '_')", "ordered(k) * h", "0 + ordered(g) + factor(k, ordered = TRUE)",
  "ordered(g, levels = c('c', 'a', 'b')):x", "factor(g, c('c', 'b', 'a'), c('C', 'rest', 'rest'))", "factor(treated, labels = 1:2)",
  "I(period %in% 2003:2006)", "year(day) + factor(month(day)) + I(weekday(day) >= 6)"
)) {
  formula <- paste("y ~", side)
  model <- suppressWarnings(lm(as.formula(formula), d))
  table <- coefficients_of(coef(summary(model)))
  # Text sorts without regard to case, as in most locales.
  if (grepl("Other", side)) table <- coefficients_of(coef(summary(lm(y ~ I(g != "a") + ifelse(x > 10, log(z), 0), d))))[, -1]
  if (grepl("%/%", side)) table$term <- NULL # R 4.3 began to print blanks around these operators.
  add(list(formula = formula), list(coefficients = table),
    list(path = "/predict", body = list(data = few), want = list(predictions = records(fit = head(fitted(model), 3)))))
}
model <- lm(y ~ poly(x, 2) + g, d[rep(seq_len(n), d$w), ])
add(list(formula = "y ~ poly(x, 2) + g", frequency = "w", std_errors = "hc3"),
  list(n = sum(d$w), aic = AIC(model), coefficients = coefficients_of(coeftest(model, vcovHC(model)))))
model <- lm(y ~ x, d, weights = w / z^2)
add(list(formula = "y ~ x", weights = "w / z^2"), list(coefficients = coefficients_of(coef(summary(model)))),
  list(path = "/predict", body = list(data = few), want = list(predictions = records(
    pred_low = predict(model, few, interval = "prediction", weights = few$w / few$z^2)[, 2]))))

# Absorbed effects: classical errors as with a column for each level, and clustered ones as fixest's.
for (effects in c("firm", "firm + period", "firm + region", "firm + period + k", "g:h + firm + region + period")) {
  columns <- gsub("([a-z]+)", "factor(\\1)", effects)
  model <- lm(as.formula(paste("y ~", columns, "+ x * treated + log(z)")), d, weights = w)
  slopes <- c("x", "treated", "log(z)", "x:treated")
  add(list(formula = paste("y ~ x * treated + log(z) |", effects), weights = "w"),
    list(df_residual = model$df.residual, r_squared = summary(model)$r.squared, adj_r_squared = summary(model)$adj.r.squared,
      aic = AIC(model), coefficients = coefficients_of(coef(summary(model))[slopes, ])),
    list(path = "/predict", body = list(data = few), want = list(predictions = records(fit = head(fitted(model), 3), conf_low = NA))))
  model <- glm(as.formula(paste("count ~", columns, "+ x + treated + offset(log(z))")), poisson, d)
  for (again in 1:3) model <- update(model, start = replace(coef(model), is.na(coef(model)), 0))
  add(list(formula = paste("count ~ x + treated + offset(log(z)) |", effects), family = "poisson", std_errors = "hc0"),
    list(df_residual = model$df.residual, deviance = deviance(model), null_deviance = model$null.deviance, aic = AIC(model),
      coefficients = coefficients_of(coeftest(model, sandwich)[c("x", "treated"), ])[, 1:3]),
    list(path = "/predict", body = list(data = few), want = list(predictions = records(fit = head(fitted(model), 3)))))
}
for (effects in c("", "| firm", "| firm + period", "| period + k")) for (cluster in c("firm", "region", "firm + period")) {
  if (effects == "" && !grepl("+", cluster, fixed = TRUE)) next
  ways <- as.formula(paste("~", cluster))
  model <- suppressWarnings(feols(as.formula(paste("y ~ x + treated", effects)), d, cluster = ways, fixef.tol = 1e-10))
  add(list(formula = paste("y ~ x + treated", effects), std_errors = "cluster", cluster = cluster),
    list(within_r_squared = r2(model, "wr2")[[1]], coefficients = coefficients_of(coeftable(model))))
  model <- suppressWarnings(fepois(as.formula(paste("count ~ x + treated", effects)), d, cluster = ways, fixef.tol = 1e-10, glm.tol = 1e-12))
  add(list(formula = paste("count ~ x + treated", effects), family = "poisson", std_errors = "cluster", cluster = cluster),
    list(coefficients = coefficients_of(coeftable(model))[, 1:3]))
}

# Questions.
tight <- glm.control(1e-14, 100)
side <- "~ g * h + treated * ns(x, 2) + log(z) + factor(k)"
models <- list(
  list(response = "y"), list(response = "log(y)", std_errors = "hc3"), list(response = "y", weights = "w"),
  list(response = "y", std_errors = "cluster", cluster = "firm"), list(response = "event", family = "binomial"),
  list(response = "event", family = "binomial", link = "probit", std_errors = "hc0"),
  list(response = "count", family = "quasipoisson", offset = "+ offset(log(w))")
)
for (spec in models) {
  formula <- as.formula(paste(spec$response, side, spec$offset))
  d$prior <- if (is.null(spec$weights)) 1 else d$w
  model <- if (is.null(spec$family)) lm(formula, d, weights = prior) else
    glm(formula, do.call(spec$family, as.list(spec$link)), d, control = tight)
  if (!is.null(spec$family)) for (again in 1:10) model <- update(model, start = coef(model))
  v <- switch(c(spec$std_errors, "")[1], hc3 = vcovHC(model), hc0 = sandwich(model), cluster = vcovCL(model, d$firm, type = "HC1"), vcov(model))
  df <- if (!is.null(spec$cluster)) 19 else if (identical(spec$family, "binomial")) Inf else model$df.residual
  grid_of <- function(...) suppressMessages(emmeans(model, ..., vcov. = v, df = df, data = d))
  means <- function(grid) {
    table <- summary(grid, type = if (is.null(spec$family)) "link" else "response")
    last <- ncol(table)
    records(estimate = table[[last - 4]], std_error = table$SE, conf_low = table[[last - 1]], conf_high = table[[last]])
  }
  # emmeans takes the earlier less the later, and ptukey has about eight digits.
  differences <- function(contrasts, sign, ...) {
    table <- summary(contrasts, infer = TRUE, ...)
    records(estimate = sign * table$estimate, std_error = table$SE, p_value = table$p.value,
      conf_low = sign * table[[which(names(table) == "df") + (if (sign > 0) 1 else 2)]])
  }
  pairs_grid <- grid_of(~ g * h)
  by_grid <- grid_of(~ k | x, at = list(x = c(8, 12), g = c("a", "c")))
  # For a spline in a glm, marginaleffects 0.32 gives a slope of zero, so that one is taken from predict().
  by_hand <- function() {
    slope <- function(b) {
      model$coefficients <- b
      at <- function(shift) mean(predict(model, transform(d, x = x + shift), type = "response"))
      (at(1e-3) - at(-1e-3)) / 2e-3
    }
    gradient <- apply(diag(1e-4, length(coef(model))), 1, function(step) slope(coef(model) + step) - slope(coef(model) - step)) / 2e-4
    error <- sqrt(drop(gradient %*% v %*% gradient))
    records(variable = "x", estimate = slope(coef(model)), std_error = error, conf_low = slope(coef(model)) - qt(0.975, df) * error)
  }
  slopes <- function(variables, ...) do.call(rbind, lapply(variables, function(variable) {
    if (variable == "x" && !is.null(spec$family)) return(by_hand())
    table <- suppressWarnings(avg_slopes(model, variables = variable, ..., vcov = v, df = df, newdata = d, numderiv = "richardson"))
    records(variable = table$term, estimate = table$estimate, std_error = table$std.error, conf_low = table$conf.low)
  }))
  lift <- suppressWarnings(avg_comparisons(model, variables = "treated", by = "h", comparison = "lnratioavg", vcov = v, df = df,
    newdata = d, numderiv = "richardson"))
  by_h <- slopes(variables = "treated", by = "h") # The lift of a log response is among the cases of rows.R.
  if (spec$response != "log(y)") by_h <- records(by_h, ratio = exp(lift$estimate), ratio_low = exp(lift$conf.low))
  joint <- linearHypothesis(model, c("gb = gc", "treated + 2 * hv = 1"), vcov. = v, test = "Chisq")$Chisq[2]
  ratio <- deltaMethod(setNames(coef(model), paste0("b", seq_along(coef(model)))), "exp(b2) / (1 + b3^2)", vcov. = unname(v))
  wald <- if (!is.null(spec$std_errors)) suppressMessages(
    if (is.null(spec$family)) Anova(model, vcov. = v) else Anova(model, vcov. = v, test.statistic = "Wald"))
  asks <- list(
    list(path = "/fit/{id}/means", body = list(of = c("g", "h"), compare = "pairwise"), rel = 1e-4, tiny = 1e-7,
      want = list(means = means(pairs_grid), comparisons = differences(pairs(pairs_grid), -1))),
    list(path = "/fit/{id}/means", body = list(of = I("k"), by = I("x"), at = list(x = c(8, 12), g = c("a", "c")), compare = "reference"),
      want = list(means = means(by_grid), comparisons = differences(contrast(by_grid, "trt.vs.ctrl"), 1, adjust = "holm"))),
    list(path = "/fit/{id}/effects", body = list(variables = c("g", "treated", "x", "z")), rel = 1e-4, tiny = 1e-7,
      want = list(effects = slopes(variables = c("g", "treated", "x", "z")))),
    list(path = "/fit/{id}/effects", body = list(variables = I("treated"), by = "h"), rel = 1e-5,
      want = list(effects = by_h)),
    list(path = "/fit/{id}/test", body = list(hypotheses = c("gb = gc", "treated + 2 * hv = 1", "2 * gc == 2 * gb")),
      want = list(joint = list(statistic = joint / (if (is.finite(df)) 2 else 1), df1 = 2, df2 = if (is.finite(df)) df else NA))),
    list(path = "/fit/{id}/test", body = list(hypotheses = I("exp(gb) / (1 + gc^2)")),
      want = list(hypotheses = records(estimate = ratio$Estimate, std_error = ratio$SE)))
  )
  if (!is.null(wald)) asks <- c(asks, list(list(path = "/fit/{id}/anova?type=2", want = list(terms = c(
    lapply(head(wald[[2]], 8), function(statistic) list(statistic = statistic)), list(list(term = "Residuals")))))))
  request <- c(list(formula = paste(c(spec$response, side, spec$offset), collapse = " ")), spec[setdiff(names(spec), c("response", "offset"))])
  do.call(add, c(list(request, list(n = n)), asks))
}
model <- rlm(y ~ g + x, d, acc = 1e-12, maxit = 200)
table <- summary(emmeans(model, ~g, vcov. = vcov(model), df = n - 4))
add(list(formula = "y ~ g + x", method = "huber"), list(n = n),
  list(path = "/fit/{id}/means", body = list(of = I("g")), rel = 1e-5, want = list(means = records(estimate = table$emmean, std_error = table$SE))))

lines <- vapply(cases, toJSON, "", auto_unbox = TRUE, digits = NA, na = "null")
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), file.path(given[1], "analysis.json"))
