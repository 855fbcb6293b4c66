// What a participant's link says, and the link that takes them back. These are the rules of links.py, for a page that
// has no server to ask.

import { data } from "./published-data.js";

const ID = /^(?!X{4,}$)[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.@+\u200c\u200d-]*$/u;

// CRC-32, as Python's zlib has it. It stands in for the names that the files must not hold.
export function checksum(text) {
  let sum = ~0;
  for (const byte of new TextEncoder().encode(text)) {
    sum ^= byte;
    for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? 0xedb88320 : 0);
  }
  return ~sum >>> 0;
}

// `open` has the assignments that the link allows, and `fault` is the key of the words that say why it can't take part.
export function arrival(query) {
  const { idNames, mostId, mostParameters, longestParameter } = data.links;
  const given = Array.from(query, ([name, value]) => [name, value.trim()]).filter(([, value]) => value);
  const named = (wanted) => given.filter(([name]) => name.toLowerCase() === wanted);
  const [source, id = ""] = idNames.flatMap(named)[0] ?? [];
  const ours = data.sessions.length > 1 ? ["group", "session"] : ["group"];
  const rest = given.filter(([name]) => name !== source && !ours.includes(name.toLowerCase()));
  const groups = named("group").map(([, name]) => data.groups[checksum(name)] ?? []);
  const open = [...data.plans.keys()].filter((number) => groups.every((group) => group.includes(number)));
  const session = ours.includes("session") ? Number(named("session")[0]?.[1] ?? 1) : 1;
  const participant = id.normalize("NFC");
  const faults = {
    bad_id: participant && !(ID.test(participant) && [...participant].length <= mostId),
    bad_link: rest.length > mostParameters || rest.some((pair) => pair.join("").length > longestParameter),
    bad_group: !open.length,
    bad_session: !data.sessions[session - 1] || (session > 1 && !participant),
  };
  return { participant, link: Object.fromEntries(rest), open, session, fault: Object.keys(faults).find((key) => faults[key]) };
}

export function filled(url, { participant, link }, code) {
  const values = [...data.links.idNames.map((name) => [name, participant]), ...Object.entries(link)];
  const known = new Map([...values, ["participant", participant], ["code", code]].map(([name, value]) => [name.toLowerCase(), value]));
  return url.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(known.get(name.toLowerCase()) ?? ""));
}
