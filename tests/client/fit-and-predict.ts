// A client generated from /openapi.json, used with no casts. FITLINE_URL names a running service.
import assert from "node:assert/strict";
import createClient from "openapi-fetch";
import type { paths } from "./build/schema.js";

// Some endpoints can also answer in CSV or text. The second type says that this client asks for JSON.
const fitline = createClient<paths, `application/${string}json`>({ baseUrl: process.env.FITLINE_URL });
const near = (got: number | null, want: number) => assert.ok(got !== null && Math.abs(got - want) < 1e-12, `${got}`);

// By hand, the line through these is y = 0.6 + 0.8 x.
const data = { x: [1, 2, 3, 4, 5], y: [1, 3, 2, 5, 4] };
const { data: model, error } = await fitline.POST("/fit", { body: { formula: "y ~ x", data } });
assert.ok(model?.id, error?.detail);
near(model.coefficients[1].estimate, 0.8);

const { data: answer } = await fitline.POST("/predict", { body: { model_id: model.id, data: [{ x: 10 }] } });
assert.ok(answer);
near(answer.predictions[0].fit, 8.6);
assert.equal(answer.warnings[0].code, "extrapolation");

const { data: summary } = await fitline.GET("/fit/{id}/summary", { params: { path: { id: model.id } } });
assert.ok(summary);
near(summary.r_squared, 0.64);

const { error: problem } = await fitline.POST("/fit", { body: { formula: "y ~ z", data } });
assert.ok(problem?.code === "unknown_column");

// @ts-expect-error: an option's values are known to the compiler.
await fitline.POST("/fit", { body: { formula: "y ~ x", data, std_errors: "hc9" } });

const { response } = await fitline.DELETE("/fit/{id}", { params: { path: { id: model.id } } });
assert.equal(response.status, 204);
console.log("The client fitted, predicted and deleted.");
