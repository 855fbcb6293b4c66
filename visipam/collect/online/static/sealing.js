// Encrypts a text so that only the holder of the study's private key can read it. sealing.py is the other half.

const CURVE = { name: "ECDH", namedCurve: "P-256" };

export async function sealed(text, publicKey) {
  const { subtle } = crypto;
  const encoded = (words) => new TextEncoder().encode(words);
  const point = Uint8Array.from(atob(publicKey), (letter) => letter.charCodeAt(0));
  const theirs = await subtle.importKey("raw", point, CURVE, false, []);
  const own = await subtle.generateKey(CURVE, true, ["deriveBits"]);
  const shared = await subtle.deriveBits({ name: "ECDH", public: theirs }, own.privateKey, 256);
  const key = await subtle.deriveKey(
    { name: "HKDF", hash: "SHA-256", salt: new Uint8Array(), info: encoded("visipam") },
    await subtle.importKey("raw", shared, "HKDF", false, ["deriveKey"]),
    { name: "AES-GCM", length: 256 },
    false,
    ["encrypt"],
  );
  const parts = [
    await subtle.exportKey("raw", own.publicKey),
    await subtle.encrypt({ name: "AES-GCM", iv: new Uint8Array(12) }, key, encoded(text)),
  ];
  return btoa(parts.flatMap((part) => Array.from(new Uint8Array(part), (byte) => String.fromCharCode(byte))).join(""));
}
