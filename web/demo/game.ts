import type { Client } from "afterimage";
import { byId, say } from "../shared/page.ts";
import { Camera } from "./camera.ts";
import { Controls } from "./controls.ts";
import { drawViewRadius, Effects } from "./effects.ts";
import { colourOf, Figures, ownColourOn, showNames } from "./figures.ts";
import type { Line } from "./line.ts";
import { type Choices, readChoices, showMeter, showRanking } from "./panel.ts";
import { type Demo, type Field, fullPush, move, onGround, type Player, shotRange, type Vec3 } from "./rules.ts";
import { Scene } from "./scene.ts";
import { Journey } from "./servers.ts";
import { Truth } from "./truth.ts";

const transportNames: Record<string, string> = { webtransport: "WebTransport", websocket: "WebSocket" };
/** Walking straight on crosses a border, and the borders run off into the distance. */
const slantToBorders = 1.05;
/** A server speaks several times a second. */
const silenceMs = 2000;

/** Joins the client, the player's hands and the picture. */
export class Game {
  readonly camera = new Camera();
  readonly #effects = new Effects();
  readonly #truth = new Truth();
  readonly #controls: Controls;
  readonly #scene: Scene;
  readonly #figures: Figures;
  readonly #journey: Journey;
  readonly #field: Field;
  #received = 0;
  #heardAt = performance.now();
  #choices: Choices = readChoices();
  #target: Vec3 = onGround(0, 0);

  constructor(
    readonly client: Client<Demo>,
    readonly line: Line,
    field: Field,
  ) {
    this.#field = { ...field };
    this.#journey = new Journey(field);
    if (field.Borders.length > 0) this.camera.heading = slantToBorders;
    const canvas = byId("world", HTMLCanvasElement);
    this.#scene = new Scene(canvas, field.Side, field.Borders);
    this.#figures = new Figures(this.#scene);
    this.#controls = new Controls(canvas, this.camera);
    client.predict(client.view("Player"), client.outbox("Stick"), (step, _, player, stick) =>
      move(player, stick, field.Side, step.dt),
    );
    addEventListener("input", () => this.#choose());
    this.#choose();
  }

  #choose(): void {
    const { client } = this;
    this.#choices = readChoices();
    client.view("Walker").smoothing = client.view("Player").smoothing = this.#choices.smoothing;
    this.line.network = this.#choices.network;
    client.predicting = this.#choices.prediction;
    client.tell("Settings", this.#choices.settings);
  }

  get #own(): Player | undefined {
    return this.client.view("Player").owned()[0]?.[1];
  }

  drawnPlayers(): Player[] {
    return Array.from(this.client.view("Player").all(), ([, player]) => player);
  }

  /** Sends the player's input, and takes in the server's news. */
  update(): void {
    const { client } = this;
    if (this.#own) this.#steer(this.#own);
    client.update();
    if (this.#own) this.#journey.follow(this.#own);
    if (client.interrupted) {
      this.#journey.interrupt();
      this.#choose(); // the settings may be among what was lost
    }
    const ownColour = ownColourOn(this.#own?.Server ?? 0);
    for (const meter of client.heard("Meter")) showMeter(meter);
    for (const { By, From, To, Hit } of client.heard("Shot")) {
      const shooter = client.view("Player").get(By);
      const tint = shooter === this.#own ? ownColour : colourOf(shooter);
      if (shooter !== this.#own || !client.predicting) this.#effects.beam(From, To, tint);
      if (Hit) this.#effects.burst(To, tint);
    }
  }

  #steer({ Pos, Server }: Player): void {
    const { x, z } = this.#controls.push();
    this.#target = this.camera.pointAt(this.#controls.pointer.x, this.#controls.pointer.y);
    const Yaw = Math.atan2(this.#target.z - Pos.z, this.#target.x - Pos.x);
    const Fire = this.#controls.fires(performance.now());
    this.client.outbox("Stick").set({ X: Math.round(fullPush * x), Z: Math.round(fullPush * z), Yaw, Fire });
    if (Fire && this.client.predicting) {
      // Only the server knows whether it hits, so the beam goes to the pointer, and the sparks come later.
      const reach = Math.min(Math.hypot(this.#target.x - Pos.x, this.#target.z - Pos.z), shotRange);
      const to = onGround(Pos.x + reach * Math.cos(Yaw), Pos.z + reach * Math.sin(Yaw));
      this.#effects.beam(Pos, to, ownColourOn(Server));
    }
  }

  draw(seconds: number): void {
    const [scene, own, players] = [this.#scene, this.#own, this.drawnPlayers()];
    if (!own) return;
    const ownColour = ownColourOn(own.Server);
    this.#controls.turn(seconds);
    this.camera.follow(own.Pos, scene.canvas.clientWidth / scene.canvas.clientHeight);
    for (const [, walker] of this.client.view("Walker").all()) this.#figures.addWalker(walker, seconds);
    for (const player of players)
      this.#figures.addPlayer(player, player === own ? ownColour : colourOf(player), seconds);
    scene.rings.add(this.#target, { scale: 0.6, glow: 0.7 });
    this.#effects.draw(scene, seconds);
    if (this.#choices.truth) this.#truth.draw(scene, this.#journey.path, own.Pos);
    if (this.#choices.radius) drawViewRadius(scene, own.Pos, this.#field.ViewRadius);
    scene.draw(this.camera);
    showNames(
      players.filter((player) => player !== own),
      this.camera,
    );
  }

  showFigures(): void {
    const { client } = this;
    const { roundTrip, delay, corrections, bytesReceived } = client.stats();
    if (bytesReceived !== this.#received) [this.#received, this.#heardAt] = [bytesReceived, performance.now()];
    const silentMs = performance.now() - this.#heardAt;
    const silent = silentMs > silenceMs;
    this.#journey.show(silent);
    document.body.classList.toggle("stale", silent);
    say("news", silent ? `The server has been silent for ${Math.floor(silentMs / 1000)} s. Trying to reach it…` : "");
    say("transport", transportNames[client.transport ?? ""] ?? "Reconnecting…");
    say("seen", `${client.view("Walker").size} of ${this.#field.Walkers.toLocaleString("en")} in view`);
    say("timing", `Round trip ${roundTrip} ms · delay ${delay.toFixed(0)} ms · corrections ${corrections}`);
    showRanking(this.drawnPlayers(), this.#own);
  }
}
