import { element, paragraph } from "./elements.js";

const ACCEPT = "application/vnd.nearwise.page+json";

// Its message is for the page's user.
export class Refusal extends Error {}

function silence() {
  throw new Refusal("The server did not answer. Is it still running?");
}

export async function fetched(address, request, headers) {
  const response = await fetch(address, { ...request, headers }).catch(silence);
  if (response.ok) return response;
  const answer = await response.json().catch(() => null);
  throw new Refusal(answer?.detail ?? `The server could not do this (error ${response.status}).`);
}

export const ask = async (address, request) => (await fetched(address, request, { Accept: ACCEPT })).json().catch(silence);

export function upload(route, query, field, file, signal) {
  const body = new FormData();
  body.append(field, file);
  return ask(`${route}?${new URLSearchParams(query)}`, { method: "POST", body, signal });
}

export const failure = ({ message }) => element("p", { className: "warning", role: "alert" }, message);

// A part of the page that shows the latest of the answers asked for. Each request abandons the one before.
export class Outlet {
  #controller = new AbortController();

  constructor(place) {
    this.place = place;
  }

  clear(...instead) {
    this.#controller.abort();
    this.#put(instead);
  }

  // `work` takes an abort signal and gives the elements to show. Says whether they are still the latest.
  async show(doing, work) {
    this.#controller.abort();
    const { signal } = (this.#controller = new AbortController());
    this.place.ariaBusy = "true";
    this.place.querySelector(":scope > .working")?.remove();
    for (const stale of this.place.children) stale.inert = true; // so that it is not copied for the new answer
    this.place.prepend(paragraph("working", doing));
    const shown = await work(signal).catch((error) => {
      if (error instanceof Refusal) return failure(error);
      throw error;
    });
    if (!signal.aborted) this.#put(shown);
    return !signal.aborted;
  }

  #put(children) {
    this.place.replaceChildren(...[children].flat(Infinity).filter(Boolean));
    this.place.ariaBusy = "false";
  }
}
