// Recorded sounds. One element plays them all, since a tablet lets only one that a tap once started play by itself.

const player = new Audio();
const loaded = new Map();

// Whole, so that a slow connection can't break off a sentence. Without an address there is no sound.
export async function loadSound(address) {
  if (!address || location.protocol === "file:") return address;
  if (!loaded.has(address)) {
    const response = await fetch(address);
    if (!response.ok) throw new Error(address, { cause: "unavailable" });
    loaded.set(address, URL.createObjectURL(await response.blob()));
  }
  return loaded.get(address);
}

// The promise is kept when the sound has ended, or can't be played at all. Where the browser wants a tap first, as
// after a reload, it is never kept: the button that plays the sound again then does it.
export function play(sound) {
  if (!sound) return Promise.resolve();
  return new Promise((resolve) => {
    Object.assign(player, { src: sound, onended: resolve, onerror: resolve });
    player.play().catch((error) => error.name === "NotSupportedError" && resolve());
  });
}

export const stop = () => player.pause();
