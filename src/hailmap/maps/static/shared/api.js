// Asking the service. Needs failures.js.

const TIMEOUT_MS = 8000;
const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 30000;

// Gets a path's JSON, or throws a Failure. Options: `query` (its empty values are left out),
// `key`, and `signal` to abort with.
async function getJson(path, { query = {}, key, signal } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const url = given.length ? `${path}?${new URLSearchParams(given)}` : path;
  const headers = keyHeaders(key);
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(), TIMEOUT_MS);
  signal?.addEventListener("abort", () => request.abort());

  let response, text;
  try {
    response = await fetch(url, { headers, signal: request.signal });
    clearTimeout(timer); // A large answer may take longer on a slow network.
    const slowBody = setTimeout(() => request.abort(), 4 * TIMEOUT_MS);
    text = await response.text().finally(() => clearTimeout(slowBody));
  } catch {
    throw new Failure(request.signal.aborted ? "noAnswer" : "noConnection");
  } finally {
    clearTimeout(timer);
  }
  return bodyOf(response, text, key);
}

function keyHeaders(key) {
  if (!key) {
    return {};
  }
  // A header holds bytes, and the service compares them with its key's UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(key));
  return { Authorization: `Bearer ${bytes}` };
}

// Reads a response's JSON, or throws the Failure that it stands for, with its `status`.
function bodyOf(response, text, key) {
  const { ok, status } = response;
  let body = null;
  try {
    body = JSON.parse(text);
  } catch {
    // A proxy or a network's sign-in page answered in the service's place.
  }
  if (ok && body) {
    return body;
  }
  let failure = new Failure(body ? "serverFault" : "noConnection");
  if (status === 401) {
    failure = new Failure(key ? "wrongKey" : "needsKey");
  } else if (body && status < 500 && status !== 429) {
    failure = new Failure("refused", body.detail);
  }
  throw Object.assign(failure, { status });
}

// Makes a series of requests of which only the latest counts: `ask(path, options)` drops the one
// before, as `cancel()` does. A passing failure is reported, and tried again after ever longer pauses.
function latestRequest({ onAnswer, onFailure }) {
  let current = new AbortController();
  let retry = null;

  function cancel() {
    current.abort();
    clearTimeout(retry);
  }

  async function attempt(path, options, pauseMs) {
    cancel();
    current = new AbortController();
    const { signal } = current;
    const values = typeof options === "function" ? options() : options;
    let answer;
    try {
      answer = await getJson(path, { ...values, signal });
    } catch (failure) {
      if (signal.aborted) {
        return;
      }
      if (failure.isPassing) {
        const longerMs = Math.min(2 * pauseMs, LONGEST_RETRY_MS);
        retry = setTimeout(() => attempt(path, options, longerMs), pauseMs);
      }
      onFailure(failure);
      return;
    }
    if (!signal.aborted) {
      onAnswer(answer);
    }
  }

  // `options` are those of getJson, or a function that gives them afresh for each attempt.
  const ask = (path, options) => attempt(path, options, FIRST_RETRY_MS);
  return { ask, cancel };
}
