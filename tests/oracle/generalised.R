# Random generalised models of every family and link, with R's answers. Needs brglm2, car, jsonlite, lmtest, MASS and
# sandwich. For other cases than the tests': Rscript generalised.R FOLDER SEED ROWS
suppressMessages({library(brglm2); library(car); library(jsonlite); library(lmtest); library(MASS); library(sandwich)})
given <- c(commandArgs(TRUE), c("tests/oracle", "1", "120")[seq_len(3) > length(commandArgs(TRUE))])
set.seed(as.integer(given[2]))
n <- as.integer(given[3])
records <- function(...) data.frame(..., row.names = NULL, check.names = FALSE)

d <- data.frame(
  x = round(rnorm(n, 10, 3), 2), z = round(runif(n, 1, 9), 2), g = sample(c("a", "b", "c"), n, TRUE),
  h = sample(c("u", "v"), n, TRUE), w = sample(1:3, n, TRUE), trials = sample(3:20, n, TRUE),
  exposure = round(runif(n, 0.5, 2), 2), site = sample(letters[11:22], n, TRUE)
)
eta <- runif(1, 0.05, 0.25) * (d$x - 10) + 0.5 * (d$g == "b") - 0.05 * d$z
d$event <- rbinom(n, 1, plogis(eta))
d$label <- c("no", "yes")[d$event + 1]
d$events <- rbinom(n, d$trials, plogis(eta))
d$share <- d$events / d$trials
d$count <- rpois(n, 6 + 3 * plogis(eta))
d$wide <- rnbinom(n, mu = exp(1 + eta), size = 1.5)
d$amount <- round(rgamma(n, 6, 6 / (5 + 6 * plogis(eta))), 3)
write.csv(d, file.path(given[1], "generalised.csv"), row.names = FALSE, quote = FALSE)

binomials <- c("event", "label", "I(amount > 8)", "cbind(events, trials - events)", "share")
kinds <- rbind(
  expand.grid(family = c("binomial", "quasibinomial"), link = c("logit", "probit", "cloglog"), method = "ml"),
  expand.grid(family = c("poisson", "quasipoisson"), link = c("log", "sqrt", "identity"), method = "ml"),
  expand.grid(family = "gamma", link = c("inverse", "log", "identity"), method = "ml"),
  expand.grid(family = c("gaussian", "negative_binomial"), link = "log", method = "ml"),
  expand.grid(family = "binomial", link = c("logit", "probit", "cloglog"), method = "firth"),
  expand.grid(family = "poisson", link = c("log", "sqrt"), method = "firth")
)
sides <- c("x + g", "x * h", "g * h + z", "poly(x, 2) + log(z)", "0 + g + x", "x + z + g + h", "scale(x) * g")
tight <- glm.control(epsilon = 1e-15, maxit = 500)

one_case <- function(family, link, method) {
  response <- switch(family, binomial = , quasibinomial = sample(binomials, 1), poisson = , quasipoisson = "count",
    negative_binomial = "wide", "amount")
  offset <- if (link == "log" && runif(1) < 0.4) " + offset(log(exposure))" else ""
  weights <- if (response == "share") "trials" else if (runif(1) < 0.3) "w"
  errors <- if (method == "ml") sample(c("classical", "hc0", "hc1", "hc3", "cluster"), 1, prob = c(7, 1, 1, 1, 1))
  side <- sample(sides, 1)
  frame <- transform(d, label = factor(label), g = factor(g), h = factor(h), prior = if (is.null(weights)) 1 else d[[weights]])
  fit <- function(side, ...) {
    formula <- as.formula(paste0(response, " ~ ", side, offset))
    if (family == "negative_binomial") return(glm.nb(formula, frame, weights = prior, control = glm.control(1e-12, 200), ...))
    chosen <- get(sub("gamma", "Gamma", family))(link = link)
    if (method == "firth") return(glm(formula, chosen, frame, weights = prior, method = "brglmFit", type = "AS_mean", epsilon = 1e-11, maxit = 900))
    model <- do.call(glm, list(formula, chosen, frame, weights = frame$prior, control = tight, ...))
    # Scoring converges slowly under other links than the canonical one, and its weights are those of the step before.
    for (again in 1:25) model <- update(model, start = coef(model))
    model
  }
  model <- fit(side)
  sandwich <- function(model) switch(errors, cluster = vcovCL(model, frame$site), vcovHC(model, toupper(errors)))
  classical <- is.null(errors) || errors == "classical"
  fixed <- family %in% c("binomial", "poisson", "negative_binomial")
  table <- coeftest(model, if (classical) vcov(model) else sandwich(model),
    df = if (identical(errors, "cluster")) length(unique(d$site)) - 1 else if (fixed) Inf else model$df.residual)
  summary <- list(
    coefficients = records(term = rownames(table), estimate = table[, 1], std_error = table[, 2], conf_low = confint(table)[, 1]),
    deviance = deviance(model), null_deviance = model$null.deviance, dispersion = summary(model)$dispersion,
    aic = AIC(model), theta = if (is.null(model$theta)) NA else model$theta)
  # glm.nb's null fit with an offset, and brglm2's, stop at their default tolerances.
  if (method == "firth" || (family == "negative_binomial" && offset != "")) summary$null_deviance <- NULL
  asks <- list()
  ask <- function(path, want, ...) asks[[length(asks) + 1]] <<- list(path = path, want = want, ...)
  if (classical) {
    new <- data.frame(x = c(8, 12.5), z = c(2, 7), g = c("a", "c"), h = c("v", "u"), exposure = c(1, 3))
    predicted <- predict(model, new, type = "response", se.fit = TRUE)
    ask("/predict", list(predictions = records(fit = predicted$fit, std_error = predicted$se.fit, link_fit = predict(model, new))),
      body = list(data = new))
  }
  if (method == "ml") {
    influence <- records(fitted = fitted(model), leverage = hatvalues(model), standardized = rstandard(model),
      studentized = rstudent(model), cooks_distance = cooks.distance(model), dffits = dffits(model))
    if (family == "negative_binomial") influence$studentized <- NULL # R 4.2 rescales it, though the dispersion is 1.
    ask("/fit/{id}/diagnostics?limit=3", list(rows = head(influence, 3)))
    test <- if (fixed) "LR" else "F"
    rows <- function(table, statistic) {
      table <- table[!rownames(table) %in% c("NULL", "Residuals", "(Intercept)"), ]
      c(lapply(seq_len(nrow(table)), function(at) list(term = rownames(table)[at], statistic = table[at, statistic],
        p_value = table[at, ncol(table)])), list(list(term = "Residuals")))
    }
    if (classical && family != "negative_binomial" && !startsWith(side, "0")) {
      ask("/fit/{id}/anova?type=1", list(terms = rows(anova(model, test = sub("LR", "Chisq", test)), if (fixed) "Deviance" else "F")), rel = 1e-5)
      ask("/fit/{id}/anova?type=2", list(terms = rows(Anova(model, test.statistic = test), if (fixed) 1 else 3)), rel = 1e-5)
      if (side == "g * h + z") ask("/fit/{id}/anova?type=3", list(terms = rows(Anova(fit(side, contrasts = list(g = "contr.sum", h = "contr.sum")),
        type = 3, test.statistic = test), if (fixed) 1 else 3)), rel = 1e-5)
      # confint interpolates between the points of its profile.
      ends <- suppressMessages(confint(profile(model, del = 0.1, maxsteps = 40)))
      ask("/fit/{id}/summary?intervals=profile", list(coefficients = records(conf_low = ends[, 1], conf_high = ends[, 2])), rel = 1e-4, tiny = 1e-5)
    }
    smaller <- fit("1")
    if (classical) {
      found <- if (family == "negative_binomial") anova(smaller, model) else anova(smaller, model, test = sub("LR", "Chisq", test))
    } else {
      found <- list(linearHypothesis(model, diag(length(coef(model)))[-1, ], vcov. = sandwich(model))$Chisq /
        (if (fixed && errors != "cluster") 1 else length(coef(model)) - 1))
    }
    if (classical || !startsWith(side, "0")) ask("/fit/compare", smaller = paste0(response, " ~ 1", offset), rel = 1e-5, list(models = list(
      list(aic = AIC(smaller)), setNames(list(found[[length(found)]][2]), if (classical) "p_value" else "statistic"))))
  }
  request <- list(formula = paste0(response, " ~ ", side, offset), family = family, link = link, weights = weights,
    method = if (method == "firth") method, std_errors = errors, cluster = if (identical(errors, "cluster")) "site")
  list(request = Filter(Negate(is.null), request), summary = summary, asks = asks)
}

cases <- lapply(rep(seq_len(nrow(kinds)), 2), function(at) tryCatch(
  suppressWarnings(do.call(one_case, lapply(kinds[at, ], as.character))),
  error = function(problem) message("R fails on ", kinds$family[at], " ", kinds$link[at], ": ", conditionMessage(problem))))
lines <- vapply(Filter(Negate(is.null), cases), toJSON, "", auto_unbox = TRUE, digits = NA, na = "null")
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), file.path(given[1], "generalised.json"))
