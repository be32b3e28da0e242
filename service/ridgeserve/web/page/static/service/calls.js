// Calls to the service. Paths are relative, so the page also works under a proxy's prefix.

import { askForKey, currentKey } from "./key.js";

const MOST_FORM_FIELDS = 300;
let trainRole;

class ServiceError extends Error {
  constructor(status, code, message) {
    super(message);
    // Without the service's own answer, a request may well have been carried out.
    const isLostReply = code === "unreachable" || (code === "unexpected_reply" && status >= 500);
    Object.assign(this, { status, code, isLostReply });
  }
}

/**
 * Gives the reply's JSON, or a Blob for another `accept`. Where a key is needed, it asks for one and tries again,
 * unless the call is `inBackground`.
 */
export async function request(method, path, options = {}) {
  for (;;) {
    const key = currentKey();
    const { status, response } = await send(method, path, key, options);
    if (status < 300) return options.accept ? response : JSON.parse(response);
    const error = refusal(status, response instanceof Blob ? await response.text() : response);
    if (status !== 401 || options.inBackground) throw error;
    if (key === currentKey() && !(await askForKey(key ? error.message : null))) throw error;
  }
}

// XMLHttpRequest, because fetch does not report an upload's progress.
function send(method, path, key, { json, body, accept, headers = {}, signal, onUpload }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const call = new XMLHttpRequest();
    const abort = () => call.abort();
    call.open(method, path);
    call.responseType = accept ? "blob" : "text";
    call.setRequestHeader("Accept", accept ?? "application/json");
    if (json) call.setRequestHeader("Content-Type", "application/json");
    if (key) call.setRequestHeader("Authorization", `Bearer ${key}`);
    for (const header of Object.entries(headers)) call.setRequestHeader(...header);
    if (onUpload) call.upload.onprogress = (event) => onUpload(event.loaded / event.total);
    call.onload = () => resolve(call);
    call.onabort = () => reject(new DOMException("Cancelled", "AbortError"));
    call.onerror = () => {
      const fileHint = body ? " If the file has changed since you chose it, choose it again." : "";
      reject(new ServiceError(0, "unreachable", `The service does not answer. Check that it is running.${fileHint}`));
    };
    call.onloadend = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    call.send(json ? JSON.stringify(json) : body);
  });
}

function refusal(status, text) {
  try {
    const reply = JSON.parse(text);
    // A job that has already failed is given with its error's status.
    return Object.assign(new ServiceError(status, reply.error.code, reply.error.message), { job: reply.id && reply });
  } catch {
    return new ServiceError(
      status,
      "unexpected_reply",
      `The answer was ${status}, and not the service's own. Check any proxy before it.`,
    );
  }
}

/** A multipart body. A list becomes one field a value, or if it is too long for that, one field with commas. */
export function formOf(file, settings) {
  const form = new FormData();
  for (const [name, given] of Object.entries(settings)) {
    const values = [given ?? []].flat();
    for (const value of values.length > MOST_FORM_FIELDS ? [values.join(",")] : values) form.append(name, value);
  }
  form.append("file", file, "table");
  return form;
}

export const modelPath = (name, version) =>
  `models/${encodeURIComponent(name)}${version ? `@${encodeURIComponent(version)}` : ""}`;

/** By its number, so that all that a view shows is of one version, even if another is promoted meanwhile. */
export const pathOf = ({ name, version }) => modelPath(name, version);

/** Whether the key in use may train, explain and promote. Ask after another call, which has got a key if one is needed. */
export async function mayTrain() {
  if (!currentKey()) return true;
  try {
    trainRole ??= Boolean(await request("GET", "jobs?limit=1"));
  } catch (error) {
    if (error.code !== "role_too_low") throw error;
    trainRole = false;
  }
  return trainRole;
}

export function forgetRole() {
  trainRole = undefined;
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Runs `work` one at a time. Calls that come meanwhile merge into one more run, so the last state always shows. */
export function oneAtATime(work) {
  let running;
  let wanted = false;
  async function run() {
    while (wanted) {
      wanted = false;
      await work(() => wanted);
    }
  }
  return () => {
    wanted = true;
    return (running ??= run().finally(() => (running = undefined)));
  };
}
