// Draws one coloured object with WebGL, and finds what lies under a pointer. Points are in the object's canonical frame.

const DISTANCE = 2.6; // from the eye to the object's centre, in diameters

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const minus = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
const row = (array, index) => [array[3 * index], array[3 * index + 1], array[3 * index + 2]];
const apart = (a, b) => Math.hypot(...minus(a, b));
/** A rotation is an array of its three rows. */
const turned = (rotation, point) => rotation.map((axis) => dot(axis, point));
const inverse = (rotation) => [0, 1, 2].map((column) => rotation.map((axis) => axis[column]));
const product = (a, b) => a.map((axis) => turned(inverse(b), axis));
const TYPES = { float32: Float32Array, uint32: Uint32Array, uint8: Uint8Array };
const NUDGES = { ArrowLeft: [10, 0], ArrowRight: [-10, 0], ArrowUp: [0, -10], ArrowDown: [0, 10] };
const CLICK_SLOP = 4; // screen pixels that a pointer may stray in a click
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

async function arraysOf({ url, layout }) {
  const reply = await fetch(url);
  if (!reply.ok) throw new Error("The objects could not be fetched. Reload the page.");
  const bytes = await reply.arrayBuffer();
  return Object.fromEntries(layout.map(([name, type, start, count]) => [name, new TYPES[type](bytes, start, count)]));
}

/** Gives the canvases the screen's pixels for a size, and returns how many those are. */
function fitCanvases(canvases, size) {
  const pixels = size.map((length) => Math.round(length * Math.min(devicePixelRatio, 2)));
  for (const canvas of canvases) {
    if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) [canvas.width, canvas.height] = pixels;
  }
  return pixels;
}

function savePicture(root, layers, name) {
  const sheet = Object.assign(document.createElement("canvas"), { width: layers[0].width, height: layers[0].height });
  const pen = Object.assign(sheet.getContext("2d"), { fillStyle: getComputedStyle(root).backgroundColor });
  pen.fillRect(0, 0, sheet.width, sheet.height);
  for (const layer of layers) pen.drawImage(layer, 0, 0);
  Object.assign(document.createElement("a"), { href: sheet.toDataURL(), download: name }).click();
}

function rotationOf(quaternion) {
  const [x, y, z, w] = quaternion.map((each) => each / Math.hypot(...quaternion));
  return [
    [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
    [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
    [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
  ];
}

/** The rows of the library's `Camera.axes`. */
function cameraAxes(azimuth, elevation) {
  const [a, e] = [azimuth, elevation].map((degrees) => (degrees * Math.PI) / 180);
  const [sinA, cosA, sinE, cosE] = [Math.sin(a), Math.cos(a), Math.sin(e), Math.cos(e)];
  return [[cosA, 0, -sinA], [-sinA * sinE, cosE, -cosA * sinE], [sinA * cosE, sinE, cosA * cosE]];
}

const SHARED = `#version 300 es
precision highp float;
uniform mat3 pose, camera;
uniform vec4 lens;
vec4 project(vec3 world) {
  vec3 seen = camera * world;
  float depth = ${DISTANCE} - seen.z;
  return vec4(lens.xy * seen.xy + lens.zw * depth, 1.05 * depth - 0.41, depth);
}`;

const SKIN = [
  `layout(location = 0) in vec3 position;
  layout(location = 1) in vec3 normal;
  layout(location = 2) in vec3 colorBefore;
  layout(location = 3) in vec3 colorAfter;
  uniform float progress;
  out vec3 place, rounded, color;
  void main() {
    place = position, rounded = normal, color = pow(mix(colorBefore, colorAfter, progress), vec3(2.2));
    gl_Position = project(pose * position);
  }`,
  `uniform mediump sampler3D crowding;
  uniform vec3 spot;
  uniform float reach, focus;
  in vec3 place, rounded, color;
  out vec4 pixel;
  float crowdAt(vec3 point) { return texture(crowding, 0.5 + 0.5 * point / reach).r; }
  void main() {
    mat3 toEye = camera * pose;
    vec3 facet = normalize(cross(dFdx(place), dFdy(place)));
    vec3 own = normalize(faceforward(rounded, -facet, rounded) + 1e-3 * facet); // on the side that is seen
    vec3 n = toEye * own, key = normalize(vec3(-0.45, 0.7, 0.6));
    float open = 1.0 - clamp(0.9 * crowdAt(place + 0.085 * own) + 0.7 * crowdAt(place + 0.17 * own), 0.0, 0.7);
    float lit = smoothstep(-0.25, 1.0, dot(n, key)), sky = 0.5 + 0.5 * (pose * own).y;
    float away = distance(place, spot), near = exp(-pow(away / 0.075, 2.0));
    vec3 paint = mix(color, vec3(0.1, 0.11, 0.15) + 0.3 * color, focus * 0.6 * (1.0 - exp(-pow(away / 0.16, 2.0))));
    vec3 light = paint * (open * (0.24 + 0.22 * sky) + 0.7 * lit * mix(open, 1.0, 0.5));
    light += 0.13 * open * pow(max(dot(n, normalize(key + vec3(0, 0, 1))), 0.0), 36.0);
    light += open * pow(1.0 - abs(n.z), 3.0) * vec3(0.09, 0.12, 0.2);
    light += near * (0.25 * color + 0.55 * near * near);
    pixel = vec4(pow(light, vec3(1.0 / 2.2)), 1);
  }`,
];

/** A soft blot on the floor under a sample, the darker the lower it is. */
const SHADOW = [
  `layout(location = 0) in vec3 position;
  uniform float ground, pixels;
  out float darkness;
  void main() {
    vec3 world = pose * position;
    float height = world.y - ground;
    gl_Position = project(vec3(world.x, ground, world.z));
    gl_PointSize = pixels * (0.12 + 0.4 * height) / gl_Position.w;
    darkness = 0.03 + 0.3 * exp(-height / 0.04);
  }`,
  `in float darkness;
  out vec4 pixel;
  void main() {
    float rise = camera[1].z;
    vec2 off = (2.0 * gl_PointCoord - 1.0) / vec2(1, max(rise, 0.05));
    pixel = vec4(0, 0, 0, 0.7) * (darkness * smoothstep(0.0, 0.15, rise) * pow(max(1.0 - dot(off, off), 0.0), 2.0));
  }`,
];

/** What was set aside, as a veil. */
const VEIL = [
  `layout(location = 0) in vec3 position;
  out vec3 place;
  void main() { place = position, gl_Position = project(pose * position), gl_PointSize = 2.0; }`,
  `in vec3 place;
  out vec4 pixel;
  void main() { pixel = vec4(0.16 * (1.0 - smoothstep(0.35, 0.7, length(place)))); }`,
];

class Painter {
  constructor(gl) {
    this.gl = gl;
    [this.skin, this.shadow, this.veil] = [SKIN, SHADOW, VEIL].map((sources) => {
      const program = gl.createProgram();
      [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER].forEach((kind, number) => {
        const shader = gl.createShader(kind);
        gl.shaderSource(shader, `${SHARED}\n${sources[number]}`);
        gl.compileShader(shader);
        gl.attachShader(program, shader);
      });
      gl.linkProgram(program);
      return program;
    });
    gl.enable(gl.BLEND);
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA);
  }

  /** `attributes` are [buffer, type, offset] in the order of their locations. */
  use(program, uniforms, attributes) {
    const gl = this.gl;
    gl.useProgram(program);
    for (const [name, value] of Object.entries(uniforms)) {
      const [where, numbers] = [gl.getUniformLocation(program, name), [value].flat(2)];
      if (numbers.length === 9) gl.uniformMatrix3fv(where, true, numbers);
      else gl[`uniform${numbers.length}fv`](where, numbers);
    }
    for (let location = 0; location < 4; location++) gl.disableVertexAttribArray(location);
    attributes.forEach(([buffer, type = gl.FLOAT, offset = 0], location) => {
      gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, 3, type, true, 0, offset);
    });
  }
}

/** `arrays` are those of one of a `Scene`'s solids. `viewport` places it: `box` on the canvas, `pose`, `camera` and `zoom`. */
class Solid {
  constructor(painter, arrays, reach) {
    Object.assign(this, { painter, arrays, reach, buffers: {} });
    const gl = painter.gl;
    arrays.blots = arrays.samples.filter((_, at) => at % 15 < 3); // every fifth sample, since each covers many pixels
    for (const name of ["vertices", "normals", "colors", "blots", "aside", "faces"]) {
      const kind = name === "faces" ? gl.ELEMENT_ARRAY_BUFFER : gl.ARRAY_BUFFER;
      gl.bindBuffer(kind, (this.buffers[name] = gl.createBuffer()));
      gl.bufferData(kind, arrays[name], gl.STATIC_DRAW);
    }
    const side = Math.round(Math.cbrt(arrays.crowding.length));
    gl.bindTexture(gl.TEXTURE_3D, (this.texture = gl.createTexture()));
    gl.texImage3D(gl.TEXTURE_3D, 0, gl.R8, side, side, side, 0, gl.RED, gl.UNSIGNED_BYTE, arrays.crowding);
    gl.texParameteri(gl.TEXTURE_3D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
    for (const axis of "STR") gl.texParameteri(gl.TEXTURE_3D, gl[`TEXTURE_WRAP_${axis}`], gl.CLAMP_TO_EDGE);
  }

  free() {
    Object.values(this.buffers).forEach((buffer) => this.painter.gl.deleteBuffer(buffer));
    this.painter.gl.deleteTexture(this.texture);
  }

  /** Screen pixels to a diameter, at a distance of 1. */
  get focal() {
    return 0.9 * DISTANCE * this.viewport.zoom * Math.min(this.viewport.box.width, this.viewport.box.height);
  }

  /** Its colours are `progress` of the way from those of reading `before` to those of `after`. */
  draw([width, height], { before, after, progress, spot, focus }) {
    const { painter, buffers, arrays } = this;
    const [gl, { box, pose, camera }] = [painter.gl, this.viewport];
    const lens = [(2 * this.focal) / width, (2 * this.focal) / height, (2 * box.x) / width - 1, 1 - (2 * box.y) / height];
    let ground = 0;
    for (let at = 0; at < arrays.samples.length / 3; at++) ground = Math.min(ground, dot(pose[1], row(arrays.samples, at)));

    gl.disable(gl.DEPTH_TEST);
    painter.use(painter.shadow, { pose, camera, lens, ground, pixels: (this.focal * gl.canvas.width) / width }, [[buffers.blots]]);
    gl.drawArrays(gl.POINTS, 0, arrays.blots.length / 3);

    gl.enable(gl.DEPTH_TEST);
    const colors = (reading) => [buffers.colors, gl.UNSIGNED_BYTE, (reading * arrays.vertices.length) % arrays.colors.length];
    const attributes = [[buffers.vertices], [buffers.normals], colors(before), colors(after)];
    painter.use(painter.skin, { pose, camera, lens, progress, spot, focus, reach: this.reach }, attributes);
    gl.bindTexture(gl.TEXTURE_3D, this.texture);
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, buffers.faces);
    gl.drawElements(gl.TRIANGLES, arrays.faces.length, gl.UNSIGNED_INT, 0);

    gl.depthMask(false);
    painter.use(painter.veil, { pose, camera, lens }, [[buffers.aside]]);
    gl.drawArrays(gl.TRIANGLES, 0, arrays.aside.length / 3);
    gl.depthMask(true);
  }

  /** A point's place on the canvas. */
  project(point) {
    const { box, pose, camera } = this.viewport;
    const [right, up, near] = turned(camera, turned(pose, point));
    return [box.x + (this.focal * right) / (DISTANCE - near), box.y - (this.focal * up) / (DISTANCE - near)];
  }

  /** The nearest point of the surface under a place on the canvas, or null: Möller and Trumbore's test of each face. */
  pick([x, y]) {
    const { box, pose, camera } = this.viewport;
    const back = inverse(product(camera, pose));
    const eye = turned(back, [0, 0, DISTANCE]);
    const ray = turned(back, [(x - box.x) / this.focal, (box.y - y) / this.focal, -1]);
    const [{ vertices: v, faces }, [dx, dy, dz]] = [this.arrays, ray];
    let nearest = Infinity;
    for (let at = 0; at < faces.length; at += 3) {
      const a = 3 * faces[at], b = 3 * faces[at + 1], c = 3 * faces[at + 2];
      const ex = v[b] - v[a], ey = v[b + 1] - v[a + 1], ez = v[b + 2] - v[a + 2];
      const fx = v[c] - v[a], fy = v[c + 1] - v[a + 1], fz = v[c + 2] - v[a + 2];
      const sx = eye[0] - v[a], sy = eye[1] - v[a + 1], sz = eye[2] - v[a + 2];
      const px = dy * fz - dz * fy, py = dz * fx - dx * fz, pz = dx * fy - dy * fx;
      const scale = 1 / (ex * px + ey * py + ez * pz);
      const u = (sx * px + sy * py + sz * pz) * scale;
      if (!(u >= 0 && u <= 1)) continue;
      const qx = sy * ez - sz * ey, qy = sz * ex - sx * ez, qz = sx * ey - sy * ex;
      const w = (dx * qx + dy * qy + dz * qz) * scale;
      if (w >= 0 && u + w <= 1) nearest = Math.min(nearest, (fx * qx + fy * qy + fz * qz) * scale);
    }
    return nearest < Infinity ? eye.map((start, axis) => start + nearest * ray[axis]) : null;
  }

  hides(point) {
    return apart(this.pick(this.project(point)) ?? point, point) > 0.04;
  }

  /** Where a reading carries a point: the mean over its nearest samples, of those that agree with the very nearest. */
  counterpart(point, reading) {
    const { samples, counterparts } = this.arrays;
    const count = samples.length / 3;
    const near = Array.from({ length: count }, (_, at) => [apart(row(samples, at), point), at]).sort((a, b) => a[0] - b[0]);
    const answers = near.slice(0, 4).map(([length, at]) => [1 / (length * length + 1e-7), row(counterparts, reading * count + at)]);
    const agreeing = answers.filter(([, answer]) => apart(answer, answers[0][1]) < 0.06);
    const total = agreeing.reduce((sum, [weight]) => sum + weight, 0);
    return [0, 1, 2].map((axis) => agreeing.reduce((sum, [weight, answer]) => sum + weight * answer[axis], 0) / total);
  }
}
