# The service that a team would write with plumber, data.table, and lm or fixest. Its models stay in memory.
suppressMessages({library(plumber); library(data.table)})
threads <- parallel::detectCores()
setDTthreads(threads)
invisible(lapply(c("fixest", "readxl", commandArgs(TRUE)[-1]), loadNamespace))
models <- new.env()

field <- function(req, name) if (!is.null(req$body[[name]])) rawToChar(req$body[[name]]$value)

fit <- function(formula, data, store) {
  model <- lm(as.formula(formula), data)
  summary <- summary(model)
  table <- coef(summary)
  id <- as.character(length(models) + 1)
  if (store) models[[id]] <- model
  list(id = id, r_squared = summary$r.squared, coefficients = data.frame(
    term = rownames(table), estimate = table[, 1], std_error = table[, 2], p_value = table[, 4], row.names = NULL))
}
read_upload <- function(req) {
  path <- tempfile()
  on.exit(unlink(path))
  writeBin(req$body$file$value, path)
  if (endsWith(req$body$file$filename, ".xlsx")) readxl::read_xlsx(path) else fread(path)
}
fit_fast <- function(req) {
  formula <- as.formula(field(req, "formula"))
  family <- field(req, "family")
  vcov <- if (is.null(field(req, "cluster"))) "iid" else as.formula(paste("~", field(req, "cluster")))
  model <- if (is.null(family)) fixest::feols(formula, read_upload(req), vcov = vcov, nthreads = threads) else
    fixest::feglm(formula, read_upload(req), family, vcov = vcov, nthreads = threads)
  models[[as.character(length(models) + 1)]] <- model
  list(coefficients = data.frame(estimate = coef(model), std_error = fixest::se(model), row.names = NULL))
}
answer_of <- function(model, table) {
  models[[as.character(length(models) + 1)]] <- model
  list(coefficients = data.frame(estimate = table[, 1], std_error = table[, 2], row.names = NULL))
}
fit_lme4 <- function(req) {
  formula <- as.formula(field(req, "formula"))
  data <- read_upload(req)
  family <- field(req, "family")
  model <- if (is.null(family)) lmerTest::lmer(formula, data) else lme4::glmer(formula, data, family)
  answer_of(model, coef(summary(model)))
}
fit_glmmtmb <- function(req) {
  model <- glmmTMB::glmmTMB(as.formula(field(req, "formula")), read_upload(req), field(req, "family"))
  answer_of(model, coef(summary(model))$cond)
}
# A route that fits a formula to the upload, and gives the table that `table_of` makes of the model.
fitting <- function(fit, table_of) function(req) {
  model <- fit(as.formula(field(req, "formula")), read_upload(req))
  answer_of(model, table_of(model))
}
Surv <- function(...) survival::Surv(...)
fit_coxph <- fitting(function(formula, data) survival::coxph(formula, data), function(model) cbind(coef(model), sqrt(diag(vcov(model)))))
fit_clm <- fitting(function(formula, data) ordinal::clm(formula, data = data), function(model) coef(summary(model))[names(model$beta), ])
fit_multinom <- fitting(function(formula, data) nnet::multinom(formula, data, trace = FALSE, Hess = TRUE, reltol = 1e-10),
  function(model) cbind(c(t(coef(model))), sqrt(diag(vcov(model)))))
fit_rq <- fitting(function(formula, data) quantreg::rq(formula, data = data, method = "pfn"), function(model) coef(summary(model, se = "nid")))
fit_ivreg <- fitting(function(formula, data) fixest::feols(formula, data, vcov = "iid", nthreads = threads),
  function(model) fixest::coeftable(model)[c(1, 3:length(coef(model)), 2), ])
fit_glmnet <- fitting(function(formula, data) glmnet::cv.glmnet(as.matrix(data[, !c("y", "fold")]), data$y, foldid = data$fold),
  function(model) cbind(as.numeric(coef(model, s = "lambda.min")), NA))
fit_curves <- function(req) {
  formula <- as.formula(field(req, "formula"))
  curve <- function(part) tryCatch(answer_of(model <- nls(formula, part), coef(summary(model))), error = function(error) NULL)
  list(groups = lapply(unname(split(read_upload(req), by = field(req, "by"))), function(part) list(model = curve(part))))
}
fit_groups <- function(req) {
  parts <- unname(split(read_upload(req), by = field(req, "by")))
  list(groups = lapply(parts, function(part) list(model = fit(field(req, "formula"), part, TRUE))))
}

predictions <- function(model, data) {
  mean <- predict(model, data, interval = "confidence", se.fit = TRUE)
  one <- predict(model, data, interval = "prediction")
  data.frame(fit = one[, 1], std_error = mean$se.fit, conf_low = mean$fit[, 2], conf_high = mean$fit[, 3],
    pred_low = one[, 2], pred_high = one[, 3], row.names = NULL)
}

predict_file <- function(req, res) {
  data <- read_upload(req)
  path <- tempfile()
  on.exit(unlink(path))
  fwrite(cbind(data, predictions(models[[field(req, "model_id")]], data)), path)
  res$body <- readBin(path, "raw", file.size(path))
  res
}

form <- c("multi", "octet")

pr() |>
  pr_set_serializer(serializer_unboxed_json(digits = NA)) |>
  pr_get("/health", function() list()) |>
  pr_post("/fit", function(formula, data, store = TRUE) fit(formula, as.data.frame(data), store)) |>
  pr_post("/fit-file", function(req) fit(field(req, "formula"), read_upload(req), TRUE), parsers = form) |>
  pr_post("/fit-fixest", fit_fast, parsers = form) |>
  pr_post("/fit-lme4", fit_lme4, parsers = form) |>
  pr_post("/fit-glmmtmb", fit_glmmtmb, parsers = form) |>
  pr_post("/fit-survival", fit_coxph, parsers = form) |>
  pr_post("/fit-ordinal", fit_clm, parsers = form) |>
  pr_post("/fit-nnet", fit_multinom, parsers = form) |>
  pr_post("/fit-quantreg", fit_rq, parsers = form) |>
  pr_post("/fit-ivreg", fit_ivreg, parsers = form) |>
  pr_post("/fit-glmnet", fit_glmnet, parsers = form) |>
  pr_post("/fit-nls", fit_curves, parsers = form) |>
  pr_post("/fit/groups", fit_groups, parsers = form) |>
  pr_post("/predict-file", predict_file, parsers = form) |>
  pr_post("/predict", function(model_id, data) list(predictions = predictions(models[[model_id]], as.data.frame(data)))) |>
  pr_post("/correlation", function(x, y) {
    test <- cor.test(x, y)
    list(estimate = test$estimate, p_value = test$p.value, conf_low = test$conf.int[1], conf_high = test$conf.int[2])
  }) |>
  pr_post("/correlation-matrix", function(req) list(estimate = cor(read_upload(req), use = "pairwise")), parsers = form) |>
  pr_run(host = "127.0.0.1", port = as.integer(commandArgs(TRUE)[1]), docs = FALSE, quiet = TRUE)
