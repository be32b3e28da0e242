// The trainings that have ended, whoever started them.

import { badge } from "../kit/blocks.js";
import { fill, h } from "../kit/dom.js";
import { awaiting, prose } from "../kit/feedback.js";
import { capitalised, count, moment } from "../kit/format.js";
import { request } from "../service/calls.js";
import { listModels } from "../service/catalogue.js";
import { isUnfinished } from "./card.js";

const LISTED = 20;
const DAY = 86_400;
const TONES = { succeeded: "good", failed: "bad" };

export async function jobHistory(signal) {
  // Failures are asked for apart, so that newer jobs do not push them out.
  const newest = (filter) => request("GET", `jobs?limit=${LISTED}${filter}`, { signal });
  const load = async () => {
    const lists = await Promise.all(["", "&status=failed"].map(newest));
    const jobs = new Map(lists.flatMap(({ jobs }) => jobs).map((job) => [job.id, job]));
    return [...jobs.values()].filter((job) => job.kind === "train" && !isUnfinished(job));
  };
  const jobs = await load();
  const failures = jobs.filter((job) => job.status === "failed" && job.finished_at > Date.now() / 1000 - DAY).length;
  const body = h("div");
  const ontoggle = ({ target }) =>
    target.open && fill(body, awaiting(Promise.all([load(), listModels({ signal })]), "Loading", list));
  const warning = failures > 0 && [" ", badge(`${count(failures, "failure")} in the last day`, "bad")];
  return jobs.length > 0 && h("details.card", { ontoggle }, h("summary", "Earlier trainings", warning), body);
}

function list([jobs, models]) {
  const made = ({ name, version }) =>
    models.some((model) => model.name === name && model.versions.includes(version))
      ? h("a", { href: `#/models/${name}/${version}` }, `Version ${version}`)
      : h("span.muted", `Version ${version}, since deleted`);
  const entry = (job) =>
    h(
      "li",
      h(
        "div.row",
        h("strong", job.model),
        badge(capitalised(job.status), TONES[job.status]),
        job.result && made(job.result),
        h("small", moment(job.finished_at)),
      ),
      job.error && h("p", prose(job.error.message)),
    );
  return h("ul.entries", jobs.map(entry));
}
