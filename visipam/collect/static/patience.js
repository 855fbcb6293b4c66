// Waiting out a lost connection, and what this browser keeps, so that no answer is lost to either or to a reload.

import { word } from "./screens.js";

const RETRY_MS = 1000;
const notice = document.querySelector("#notice");

// What trying again won't mend. Its message is shown to the participant.
export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

// Tries until it works. An error's `cause` may name the words that say why it doesn't.
export async function patiently(attempt) {
  for (;;) {
    try {
      const result = await attempt();
      notice.hidden = true;
      return result;
    } catch (error) {
      notice.hidden = error instanceof Refusal;
      if (error instanceof Refusal) throw error;
      notice.textContent = word(error.cause) || word("offline");
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

export function newToken() {
  return Array.from(crypto.getRandomValues(new Uint8Array(24)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

// Whether it could be kept: a browser may block storage. Null forgets it.
export function keep(key, text) {
  try {
    text === null ? localStorage.removeItem(key) : localStorage.setItem(key, text);
    return true;
  } catch {
    return false;
  }
}

export function kept(key) {
  try {
    return localStorage.getItem(key);
  } catch {
    return null;
  }
}
