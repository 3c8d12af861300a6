import { buildServer } from "./server.js";

export default buildServer;
