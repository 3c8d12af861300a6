// The module "afterimage/geom": Go's package geom, for steps that both ends run. See vec3.

export { angleDiff, type Quat, quat } from "./geom/quat.js";
export { type Ray, type Ray2, ray, ray2 } from "./geom/ray.js";
export { type Transform, transform } from "./geom/transform.js";
export { type Vec2, type Vec3, vec2, vec3 } from "./geom/vec.js";
