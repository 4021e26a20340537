import { start, VIEWS } from "./shell.js";

start(VIEWS);
