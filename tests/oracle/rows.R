# R's answers for rows that stand for a share of a population or for several trials, on analysis.csv.
# Needs emmeans, jsonlite, MASS, sandwich and survey.
suppressMessages(for (name in c("emmeans", "jsonlite", "MASS", "sandwich", "survey")) library(name, character.only = TRUE))
d <- read.csv("tests/oracle/analysis.csv", stringsAsFactors = TRUE)
records <- function(...) data.frame(..., row.names = NULL, check.names = FALSE)
cases <- list()
add <- function(request, summary, ...) cases[[length(cases) + 1]] <<- list(request = request, summary = summary, asks = list(...))
tight <- glm.control(1e-14, 100)

# The average predictions at two levels of h, on the scale that `back` gives, by numerical derivatives.
effect_of_h <- function(model, rows, counts, back, v = vcov(model)) {
  at <- function(b, level) {
    x <- model.matrix(delete.response(terms(model)), transform(rows, h = factor(level, levels(d$h))), xlev = model$xlevels)
    weighted.mean(back(x %*% b), counts)
  }
  delta <- function(f) {
    gradient <- apply(diag(1e-5, length(coef(model))), 1, function(step) f(coef(model) + step) - f(coef(model) - step)) / 2e-5
    c(f(coef(model)), sqrt(drop(gradient %*% v %*% gradient)))
  }
  list(change = delta(function(b) at(b, "v") - at(b, "u")), log_ratio = delta(function(b) log(at(b, "v") / at(b, "u"))))
}

families <- list(
  list("y", "gaussian", "identity", gaussian()), list("y", "gaussian", "log", gaussian("log")),
  list("event", "binomial", "logit", quasibinomial()), list("cbind(count, k)", "binomial", "probit", quasibinomial("probit")),
  list("count", "poisson", "log", quasipoisson()), list("y", "gamma", "inverse", Gamma()), list("k", "negative_binomial", "log", NULL)
)
designs <- list(
  list(), list(strata = "region"), list(cluster = "firm"), list(strata = "g", cluster = "period"),
  list(strata = "region", cluster = "firm", subset = "firm > 3 & x > 8"), list(strata = "g", subset = "g != 'a' & x > 9")
)
for (i in seq_along(families)) for (j in seq_along(designs)) if (i == 1 || (i + j) %% 2 == 0) {
  own <- families[[i]]
  spec <- designs[[j]]
  side <- function(name) if (!is.null(spec[[name]])) as.formula(paste("~", spec[[name]]))
  design <- svydesign(c(side("cluster"), ~1)[[1]], strata = side("strata"), weights = ~z, data = d, nest = TRUE)
  if (!is.null(spec$subset)) design <- design[eval(parse(text = spec$subset), d), ]
  rows <- design$variables
  formula <- paste(own[[1]], "~ x * h + w")
  family <- own[[4]]
  if (is.null(family)) family <- negative.binomial(suppressWarnings(glm.nb(formula, rows, weights = z, control = glm.control(1e-12, 100)))$theta)
  model <- svyglm(as.formula(formula), design, family = family, control = tight)
  for (again in 1:5) model <- svyglm(as.formula(formula), design, family = family, control = tight, start = coef(model))
  table <- coef(summary(model))
  counts <- rows$z * (if (i == 4) rows$count + rows$k else 1)
  effect <- effect_of_h(model, rows, counts, family$linkinv)
  all_terms <- regTermTest(model, ~ x * h + w)
  joint <- list(statistic = all_terms$Ftest[1], df1 = 4, df2 = model$df.residual, p_value = all_terms$p[1])
  held <- list(x = weighted.mean(rows$x, counts), w = weighted.mean(rows$w, counts))
  means <- predict(model, data.frame(held, h = levels(d$h)), type = "response")
  add(c(list(formula = formula, family = own[[2]], link = own[[3]], sampling_weights = "z"), spec),
    c(list(std_errors = "design", aic = NA, lr_test = NA,
      coefficients = records(estimate = table[, 1], std_error = table[, 2], p_value = table[, 4], df = model$df.residual)),
      if (i == 1) list(f_test = joint) else list(wald_test = joint)),
    list(path = "/fit/{id}/effects", body = list(variables = I("h")), rel = 1e-5,
      want = list(effects = records(estimate = effect$change[1], std_error = effect$change[2], ratio = exp(effect$log_ratio[1])))),
    list(path = "/fit/{id}/means", body = list(of = I("h")),
      want = list(held = held, means = records(estimate = coef(means), std_error = SE(means)))),
    list(path = "/fit/{id}/anova?type=2", want = list(terms = list(
      list(term = "x"), list(term = "h"), list(p_value = table["w", 4]), list(p_value = table["x:hv", 4]), list(term = "Residuals")))))
}

# The lift of a log response, in any base and any units.
for (response in c("log(y)", "log10(y / 3000)", "log(2 * y, base = 3)")) {
  model <- lm(log(y) ~ x * h + g, d)
  lift <- effect_of_h(model, d, rep(1, nrow(d)), exp)$log_ratio
  add(list(formula = paste(response, "~ x * h + g")), list(n = nrow(d)),
    list(path = "/fit/{id}/effects", body = list(variables = I("h")), rel = 1e-6,
      want = list(effects = records(ratio = exp(lift[1]), ratio_low = exp(lift[1] - qt(0.975, model$df.residual) * lift[2])))))
}

# Wald's test of all terms.
model <- glm(event ~ x + g, binomial, d, control = tight)
for (kind in c("hc1", "cluster")) {
  v <- if (kind == "hc1") vcovHC(model, "HC1") else vcovCL(model, d$firm)
  chi <- drop(coef(model)[-1] %*% solve(v[-1, -1], coef(model)[-1]))
  test <- if (kind == "hc1") list(statistic = chi, df2 = NA, p_value = pchisq(chi, 3, lower.tail = FALSE)) else
    list(statistic = chi / 3, df2 = 19, p_value = pf(chi / 3, 3, 19, lower.tail = FALSE))
  add(c(list(formula = "event ~ x + g", family = "binomial"), if (kind == "hc1") list(std_errors = kind) else list(cluster = "firm")),
    list(std_errors = kind, lr_test = NA, wald_test = test))
}

# Nested categories: by the formula or by the data, with unequal numbers of levels, and with labels used again.
rows <- transform(subset(d, firm <= 7), region = factor(region), firm = factor(firm))
for (side in c("factor(region) / factor(firm) + h + x", "h + factor(firm) + factor(region)", "factor(region) / g + h")) {
  subset <- if (grepl("/ g", side)) "firm <= 7 & !(region == 1 & g == 'c')" else "firm <= 7"
  own <- if (grepl("/ g", side)) subset(rows, !(region == 1 & g == "c")) else rows
  model <- lm(as.formula(paste("y ~", gsub("factor\\((\\w+)\\)", "\\1", side))), own)
  ask <- function(of) {
    table <- summary(suppressMessages(emmeans(model, of, data = own)))
    list(path = "/fit/{id}/means", body = list(of = I(of)), want = list(means = records(estimate = table$emmean, std_error = table$SE)))
  }
  add(list(formula = paste("y ~", side), subset = subset), list(n = nrow(own)), ask("region"), ask("h"))
}

lines <- vapply(cases, toJSON, "", auto_unbox = TRUE, digits = NA, na = "null")
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "tests/oracle/rows.json")

# A correlation, with the error of Fisher's z by linearisation of its five means.
design <- subset(svydesign(~1, weights = ~z, data = d), k > 2)
moments <- svymean(~ a + b + aa + bb + ab, update(design, a = x, b = y, aa = x^2, bb = y^2, ab = x * y))
fisher <- svycontrast(moments, quote(0.5 * log(2 / (1 - (ab - a * b) / sqrt((aa - a^2) * (bb - b^2))) - 1)))
weighted <- with(design$variables, cov.wt(cbind(x, y), z, cor = TRUE))
df <- nrow(design) - 2
write_json(list(estimate = weighted$cor[1, 2], covariance = weighted$cov[1, 2], df = df,
  p_value = 2 * pt(-abs(coef(fisher)[[1]] / SE(fisher)[[1]]), df), conf_low = tanh(coef(fisher)[[1]] - qt(0.975, df) * SE(fisher)[[1]]),
  means = unname(weighted$center), sds = unname(sqrt(diag(weighted$cov)))), "tests/oracle/sampled_correlation.json", auto_unbox = TRUE, digits = NA)
