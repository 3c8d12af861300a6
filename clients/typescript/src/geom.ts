// Go's package geom, for steps that both ends run. A method there is a function here, whose first argument is the
// receiver. It is a module of its own, "afterimage/geom", and the client does not load it.

export { angleDiff, type Quat, quat } from "./geom/quat.js";
export { type Ray, type Ray2, ray, ray2 } from "./geom/ray.js";
export { type Transform, transform } from "./geom/transform.js";
export { type Vec2, type Vec3, vec2, vec3 } from "./geom/vec.js";
