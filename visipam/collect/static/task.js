// The participant's way through a plan, which is plain data. Joining and saving are left to a back end.
//
// A back end is the page's first script. It calls `run` with five async functions. Each tries until it works, or
// throws an error whose message is for the participant:
//
//   welcome()              {key, consent, refusal, language, words}. `key` names this participant's things in this
//                          browser, and a `refusal` says why they can't join.
//   resume()               {plan, done} for someone who has begun, else null. `done` counts the screens behind them.
//   join()                 {plan, done}, once they have agreed; or null, to have the consent shown anew.
//   save(record, index)    The new `done`, once the answer to plan.screens[index] is safe. A first answer stands.
//   finish(closing, index) {code, link, wait}, once all of a session is safe. `closing` is {session, serious}, and
//                          `wait` the seconds until the next session opens. A reload calls it again, with
//                          `serious` null. The first closing stands.

import { Refusal, keep } from "./patience.js";
import { message, pressed, questions, show, speak, word } from "./screens.js";
import { loadSound, play } from "./sound.js";
import { trial } from "./trial.js";

const DATE = { dateStyle: "full", timeStyle: "short" };

async function arrive(backend, warning = "") {
  const welcome = await backend.welcome();
  const seen = `${welcome.key}:seen`;
  speak(welcome);
  const resumed = await backend.resume();
  if (resumed) return { ...resumed, seen };
  if (welcome.refusal) throw new Refusal(welcome.refusal);
  if ((await pressed(show("consent", `${warning}\n\n${welcome.consent}`))) === "decline") {
    await message({ title: word("declined_title"), text: word("declined"), last: true });
  }
  keep(seen, null);
  const joined = await backend.join();
  return joined ? { ...joined, seen } : arrive(backend, word("consent_changed"));
}

// It ends when the participant begins their next session, and so never after the last.
async function thank(plan, { last, text }, { code, link, wait }) {
  const date = () => new Date(Date.now() + 1000 * wait).toLocaleString(plan.language, DATE);
  const opens = wait > 0 ? word("session_opens").replaceAll("{date}", date()) : "";
  const screen = show("thanks", last ? text : `${word("session_over")}\n\n${opens}`);
  const begin = screen.querySelector("button");
  screen.querySelector("h1").textContent = word(last ? "thanks_title" : "session_over_title");
  screen.querySelector(".code").textContent = code;
  Object.assign(screen.querySelector("a"), { href: link, hidden: !link });
  begin.hidden = last || wait > 0;
  loadSound(plan.sounds.thanks).then(play, () => {});
  await pressed(screen, [begin]);
}

async function follow(backend) {
  let { plan, done, seen } = await arrive(backend);
  let ended = null; // what `finish` gave for the screen before
  speak(plan);
  document.body.classList.toggle("children", plan.children);
  for (;;) {
    const [index, screen, behind] = [done, plan.screens[done], plan.screens[done - 1]];
    if (behind?.screen === "end") {
      await thank(plan, behind, ended ?? (await backend.finish({ session: behind.session, serious: null }, index - 1)));
    }
    ended = null;
    if (screen.screen === "trial") {
      const coming = plan.screens.find((each, at) => at > index && each.board && each.board !== screen.board);
      done = await trial(plan, screen, coming, seen, (record) => backend.save(record, index));
    } else if (screen.screen === "questions") {
      done = await backend.save({ screen: "questions", when: screen.when, answers: await questions(screen) }, index);
    } else {
      const serious = plan.children ? null : (await pressed(show("closing"))) === "serious";
      ended = await backend.finish({ session: screen.session, serious }, index);
      done += 1;
    }
  }
}

export function run(backend) {
  follow(backend).catch((error) => message({ title: word("sorry_title"), text: error.message, last: true }));
}
