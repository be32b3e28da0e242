// Keeps a playground's fit in step with its state.

import { oneAtATime, request } from "../service/calls.js";
import { fill } from "../kit/dom.js";
import { failure } from "../kit/feedback.js";

/** Gives the function to call after a change. `onFit` gets each reply, or null if there is none to be had. */
export function refitter({ path, body, onFit, problem, signal }) {
  const refit = oneAtATime(async () => {
    const json = structuredClone(body());
    try {
      onFit(await request("POST", path, { json, signal }), json);
      fill(problem);
    } catch (error) {
      if (signal.aborted) return;
      onFit(null, json);
      fill(problem, failure(error, error.status === 422 ? null : refit));
    }
  });
  return refit;
}
