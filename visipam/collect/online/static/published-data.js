// What site.py wrote into the page.

const read = (id, reviver) => JSON.parse(document.getElementById(id).textContent, reviver);
const inlined = new Map(Object.entries(read("files")));

export const data = read("study", inlined.size ? (_, value) => inlined.get(value) ?? value : undefined);

// A plan's screens are stored a field at a time, and each distinct value once.
export function planOf(assignment, order) {
  const screens = [];
  for (const [field, column] of Object.entries(data.plans[assignment][order])) {
    data.values[column].forEach((value, index) => value >= 0 && ((screens[index] ??= {})[field] = data.values[value]));
  }
  return { ...data.plan, screens };
}
