// The live page's way to its server.

class Refusal extends Error {
  /** @param {string} message @param {number} status 0 if there was no answer */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error @param {...number} statuses */
const hasStatus = (error, ...statuses) =>
  error instanceof Refusal && statuses.includes(error.status);

/** The server has stopped, or has a new token. @param {unknown} error */
export const isCutOff = (error) => hasStatus(error, 0, 401);

/** @param {unknown} error */
export const hasChangedMeanwhile = (error) => hasStatus(error, 409);

/** The project was removed. @param {unknown} error */
export const isGone = (error) => hasStatus(error, 410);

/**
 * Takes the token out of the address, where it would be copied along with a place.
 * @returns {Promise<boolean>} whether there was one
 */
export async function signIn() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const [token, ticket] = [fragment.get("token"), fragment.get("ticket")];
  if (!token && !ticket) return false;
  fragment.delete("token");
  fragment.delete("ticket");
  history.replaceState(null, "", `#${fragment}`);
  localStorage.token = token ?? (await request("/ticket", ticket)).token;
  return true;
}

/** @param {string} screen @param {Place} place @param {Record<string, string>} [typed] */
export const askServer = (screen, place, typed) =>
  request(
    `/api/1/${screen}?${new URLSearchParams(place)}`,
    `${new URLSearchParams(typed)}` || null,
  );

/** @param {string} memory @param {Action} action @returns {Promise<Done>} */
export const sendAction = (memory, action) =>
  request(`/api/1/action?${new URLSearchParams({ memory })}`, JSON.stringify(action));

/** @param {string} path @param {string | null} body */
async function request(path, body = null) {
  const headers = { authorization: `Bearer ${encodeURIComponent(localStorage.token)}` };
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body }).catch(() => {
    throw new Refusal(
      "The server does not answer. Run memo view --serve, and open its address.",
      0,
    );
  });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(answer.error, response.status);
  return answer;
}
