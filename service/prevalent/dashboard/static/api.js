// The one way to the service. Paths are relative, so the dashboard works under any prefix.

const KEY = `prevalent-key:${location.pathname}`;

export class ApiError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const setKey = (key) => sessionStorage.setItem(KEY, key.trim());

/** Query parameters without those that are empty. */
export function query(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== ""));
}

/** `path` lists the parts after /v1. Gives the JSON answer, or any other as a Blob. */
export async function api(path, { options = {}, method = "GET", body, json } = {}) {
  const headers = hasKey() ? { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` } : {};
  if (json) headers["Content-Type"] = "application/json";
  const url = `v1/${path.map(encodeURIComponent).join("/")}?${query(options)}`;
  // A poll that hangs must fail, or the page would never say that it is stale.
  const signal = method === "GET" ? AbortSignal.timeout(30_000) : undefined;
  let answer;
  try {
    answer = await fetch(url, { method, headers, signal, body: json ? JSON.stringify(json) : body });
  } catch {
    throw new ApiError(0, "The service cannot be reached.");
  }
  const isJson = (answer.headers.get("Content-Type") ?? "").includes("json");
  if (answer.ok) return isJson ? answer.json() : answer.blob();
  const detail = (isJson && (await answer.json()).detail) || `The service answered ${answer.status}.`;
  if (answer.status === 401) dispatchEvent(new CustomEvent("key-needed"));
  throw new ApiError(answer.status, detail);
}
