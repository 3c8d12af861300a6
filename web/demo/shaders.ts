// One program draws every mesh: lit, as a shadow, or as an overlay. Another draws the sky.

const common = `#version 300 es
precision highp float;
precision highp int;
uniform vec3 eye;
uniform int pass;
const int LIT = 0, SHADOW = 1, OVERLAY = 2, GROUND = 3;
const vec3 sun = normalize(vec3(0.72, 0.46, -0.52));

vec3 haze(vec3 ray) {
  float glare = pow(max(dot(normalize(ray.xz), normalize(sun.xz)), 0.0), 3.0);
  return mix(vec3(0.86, 0.87, 0.88), vec3(1.0, 0.88, 0.72), glare);
}
`;

export const meshVertex = `${common}
uniform mat4 camera;
layout(location = 0) in vec3 corner;
layout(location = 1) in vec4 colour; // a: how much of the instance's tint it takes
layout(location = 2) in vec2 limb;   // how far it swings, and the height of its joint
layout(location = 3) in vec4 place;  // w: yaw
layout(location = 4) in vec4 motion; // phase, stride, pitch, scale
layout(location = 5) in vec4 paint;  // a: glow, or an overlay's opacity
layout(location = 6) in float stretch;
out vec3 world;
out vec4 surface;

vec2 turn(vec2 v, float angle) { return v * cos(angle) + vec2(-v.y, v.x) * sin(angle); }

float terrain(vec2 p) { return 5.0 + 3.0 * sin(p.x / 40.0) * cos(p.y / 50.0); }

void main() {
  vec3 p = corner * vec3(stretch, 1, 1);
  vec2 joint = vec2(0, limb.y);
  p.xy = joint + turn(p.xy - joint, limb.x * motion.y * sin(motion.x));
  p.y += 0.07 * motion.y * abs(cos(motion.x));
  p.xy = turn(p.xy, motion.z);
  p.xz = turn(p.xz, place.w);
  world = place.xyz + p * motion.w;
  if (pass == SHADOW) {
    world.xz -= sun.xz / sun.y * max(world.y - place.y, 0.0);
    world.y = terrain(world.xz) + 0.05;
  }
  surface = pass == OVERLAY ? paint : vec4(colour.rgb * mix(vec3(1), paint.rgb, colour.a), paint.a);
  gl_Position = camera * vec4(world, 1);
}`;

export const meshFragment = `${common}
in vec3 world;
in vec4 surface;
out vec4 pixel;
uniform float borders[7];
uniform int borderCount;
uniform float side;

// How much chalk lies here: a line that stays a pixel or two wide in the distance, in a faint band.
float chalk() {
  float apart = 1e6, blur = fwidth(world.x);
  for (int i = 0; i < borderCount; i++) apart = min(apart, abs(world.x - borders[i]));
  float line = 1.0 - smoothstep(-blur, blur, apart - max(0.16, 0.6 * blur));
  return max(line, 0.3 * (1.0 - smoothstep(0.0, 1.6, apart))) * step(0.0, world.z) * step(world.z, side);
}

void main() {
  vec3 ray = world - eye;
  float far = length(ray);
  // Mist lies low, so that the peaks stand out of it.
  float fog = (1.0 - exp(-pow(far / 190.0, 1.7))) * mix(0.86, 0.42, smoothstep(5.0, 90.0, world.y));
  if (pass == SHADOW) {
    pixel = vec4(0.03, 0.25, 0.3, 0.36 * (1.0 - fog) * (1.0 - fog));
  } else if (pass == OVERLAY) {
    pixel = surface;
  } else {
    vec3 normal = normalize(cross(dFdx(world), dFdy(world)));
    vec3 light = mix(vec3(0.6, 0.56, 0.6), vec3(0.66, 0.73, 0.84), normal.y * 0.5 + 0.5);
    light += vec3(0.72, 0.56, 0.3) * max(dot(normal, sun), 0.0);
    light += 0.2 * max(dot(normal, normalize(-ray * vec3(1, 0, 1))), 0.0);
    vec3 air = mix(haze(ray), vec3(0.66, 0.74, 0.9), smoothstep(8.0, 70.0, world.y));
    vec3 lit = surface.rgb * mix(light, vec3(1.1), surface.a);
    if (pass == GROUND) lit = mix(lit, vec3(1.05), chalk());
    pixel = vec4(mix(lit, air, fog), 1);
  }
}`;

export const skyVertex = `${common}
uniform mat3 lens;
out vec3 ray;

void main() {
  vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4.0 - 1.0;
  ray = lens * vec3(corner, 1);
  gl_Position = vec4(corner, 1, 1);
}`;

export const skyFragment = `${common}
in vec3 ray;
out vec4 pixel;

void main() {
  vec3 way = normalize(ray);
  vec3 sky = mix(haze(way), vec3(0.33, 0.58, 0.88), smoothstep(0.02, 0.36, way.y));
  float near = max(dot(way, sun), 0.0);
  pixel = vec4(sky + vec3(1.0, 0.8, 0.5) * (0.28 * pow(near, 9.0) + smoothstep(0.9985, 0.999, near)), 1);
}`;
