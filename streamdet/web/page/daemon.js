// Requests to the daemon.

export class Unanswered extends Error {}

const TIMEOUT_MS = 5000;
const token = new URLSearchParams(location.search).get("token");

// Unlike a bare path, this leaves out any user name and password that the page's address holds.
export const address = (path, query = {}) =>
  `${location.origin}${location.pathname}${path}?${new URLSearchParams({ ...query, ...(token && { token }) })}`;

export async function ask(path, query, body) {
  const writing = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  try {
    const response = await fetch(address(path, query), { signal: AbortSignal.timeout(TIMEOUT_MS), ...writing });
    if (!response.ok) throw new Unanswered(await response.text());
    return await response.json();
  } catch (error) {
    throw error instanceof Unanswered ? error : new Unanswered("The daemon does not answer.");
  }
}
