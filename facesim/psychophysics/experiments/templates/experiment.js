// Plays one participant's rows (lists/p001.js, …) with jsPsych. The address may give
// ?participant=NAME and ?list=NUMBER.
"use strict";

const page = document.documentElement.style;
page.setProperty("--background", settings.background);
page.setProperty("--ink", settings.ink);

const EARLY_MS = 4; // keeps a duration of whole frames from running into the next frame

function script(source) {
  return new Promise((resolve, reject) => {
    const onerror = () => reject(new Error(`${source} could not be loaded.`));
    const element = Object.assign(document.createElement("script"), { onload: resolve, onerror });
    element.src = source;
    document.head.append(element);
  });
}

function words(text, kind = "words") {
  const paragraph = document.createElement("p");
  return Object.assign(paragraph, { className: kind, textContent: text }).outerHTML;
}

// Visible for `seconds` from `start`, and `shift` image widths to the right of the centre.
function timed(picture, start, seconds, shift = 0, id = "") {
  if (!seconds || !picture) return "";
  const delay = Math.max(1000 * start - EARLY_MS, 0);
  const length = 1000 * (start + seconds) - EARLY_MS - delay;
  const style = `animation-delay: ${delay}ms; animation-duration: ${length}ms;
    margin-left: calc(${shift} * var(--size))`;
  const own = `class="shown" id="${id}" style="${style}"`;
  return picture === "+" ? `<div ${own}>+</div>` : `<img ${own} src="${picture}" decoding="sync">`;
}

function screenOf(stimulus, more) {
  return { type: jsPsychHtmlKeyboardResponse, stimulus, record_data: false, ...more };
}

const pause = (stimulus, seconds) =>
  screenOf(stimulus, { choices: "NO_KEYS", trial_duration: 1000 * seconds });
const message = (html, more) => screenOf(html + words(settings.go_on), { choices: [" "], ...more });

// Where the data go. Each host can `save` all the trials so far, and `finish`.
async function findHost(jsPsych) {
  const address = Object.fromEntries(new URLSearchParams(location.search));
  const trialsSoFar = () => jsPsych.data.get().filterCustom((row) => row.trial_number);
  const download = (name) => trialsSoFar().localSave("csv", `${name}.csv`);
  const host = { address, download, first: [], last: [], save() {}, finish: download };
  if (window.jatos) {
    await new Promise((resolve) => jatos.onLoad(resolve));
    const save = () => jatos.submitResultData(trialsSoFar().json());
    const own = { participant: `jatos_${jatos.workerId}`, list: jatos.studyResultId };
    const finish = async () => {
      await save();
      jatos.endStudy();
    };
    return { ...host, address: { ...own, ...jatos.urlQueryParameters }, save, finish };
  }
  if (/(^|\.)pavlovia\.org$/.test(location.hostname) || address.host === "pavlovia") {
    await script("lib/jspsych-7-pavlovia-2022.1.1.js"); // which Pavlovia supplies
    const step = (command) => [{ type: jsPsychPavlovia, command }];
    return { ...host, first: step("init"), last: step("finish"), finish() {} };
  }
  return host;
}

function askName() {
  const form = document.querySelector("form");
  form.hidden = false;
  form.elements[0].focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      const name = form.elements[0].value.trim();
      if (!name) return;
      form.hidden = true;
      resolve(name);
    };
  });
}

// p007 and 7 take list 7, and so on round the lists. Any other name draws one.
function listOf(name) {
  const numbered = /^p?(\d{1,9})$/i.exec(name);
  const drawn = [...name].reduce((sum, letter) => (31 * sum + letter.codePointAt(0)) % 1000003, 0);
  const number = ((numbered ? Number(numbered[1]) + settings.lists - 1 : drawn) % settings.lists) + 1;
  return `p${String(number).padStart(3, "0")}`;
}

// What the browser keeps after every trial, so that a reload goes on from there.
function progressOf(participant, list) {
  const key = `facesim ${settings.name} ${participant.toLowerCase()}`;
  const id = crypto.getRandomValues(new Uint32Array(2)).join("x");
  const fresh = { participant, list, session_id: `s${id}`, resumed: -1, answers: [] };
  const progress = JSON.parse(localStorage.getItem(key)) ?? fresh;
  progress.resumed += 1;
  const keep = () => localStorage.setItem(key, JSON.stringify(progress));
  keep();
  return { progress, keep };
}

// A spreadsheet would run text that starts like a formula.
const asText = (value) => (typeof value === "string" ? value.replace(/^'*[=+\-@\s]/, "'$&") : value);

// Counts the time from the first frame that has the image to the first that does not.
function measure(done) {
  const image = document.getElementById("stimulus");
  let onset;
  requestAnimationFrame(function look(now) {
    if (!image.isConnected) return; // an answer cut it short
    if (getComputedStyle(image).visibility === "visible") onset ??= now;
    else if (onset) return done(Math.round(now - onset) / 1000);
    requestAnimationFrame(look);
  });
}

// The screens of one row. `record` takes [key, response time, seconds on the screen].
function screensOf(row, data, record, save) {
  const screens = [];
  const text = (place) => words(settings.texts[place]);
  if (row.opening) screens.push(message(text(row.opening)));
  if (row.sheet) screens.push(message(`${text(row.sheet_text)}<img class="sheet" src="${row.sheet}">`));
  if (row.message) screens.push(message(text(row.message), { on_start: save }));

  const prompt = row.response_keys ? words(settings.prompt, "prompt") : "";
  const second = row.fixation_s + row.first_s;
  const before =
    timed("+", 0, row.fixation_s) +
    timed(row.first_picture, row.fixation_s, row.first_s) +
    timed(row.mask_picture, second, row.gap_s && row.gap_s + 1); // until the next screen
  if (second) screens.push(pause(before + prompt, second + row.gap_s));

  const shift = row.side_by_side ? 0.55 : 0;
  const stimulus =
    timed(row.side_by_side && row.first_picture, 0, row.stimulus_s, -shift) +
    timed(row.picture, 0, row.stimulus_s, shift, "stimulus") +
    timed(row.mask_picture, row.stimulus_s, row.mask_s, shift) +
    timed(row.side_by_side && row.mask_picture, row.stimulus_s, row.mask_s, -shift);
  let key = null;
  let shown = null;
  screens.push({
    type: jsPsychHtmlKeyboardResponse,
    stimulus: stimulus + prompt,
    choices: row.response_keys ? row.response_keys.split(" ") : "NO_KEYS",
    trial_duration: row.response_s && 1000 * row.response_s,
    save_trial_parameters: { stimulus: false },
    data,
    on_load: () => measure((seconds) => (shown = seconds)),
    on_finish(result) {
      key = result.response;
      result.measured_s = shown;
      record([key, result.rt, shown]);
    },
  });
  if (row.feedback) {
    const verdict = () => {
      if (key === row.correct_key) return "Right.";
      return `${key ? "Wrong" : "Too slow"}. ${settings.texts[row.feedback]}`;
    };
    screens.push(pause(() => words(verdict()) + prompt, settings.feedback_s));
  }
  if (row.interval_s) screens.push(pause(prompt, row.interval_s));
  return screens;
}

function sizing() {
  const scale = (pixelsPerCm) => page.setProperty("--size", `${settings.size_cm * pixelsPerCm}px`);
  if (settings.screen_cm) {
    scale(screen.width / settings.screen_cm);
    return [];
  }
  const on_finish = (result) => scale((10 * result.item_width_px) / result.item_width_mm);
  return [{ type: jsPsychVirtualChinrest, blindspot_reps: 0, resize_units: "none", on_finish }];
}

async function main() {
  const jsPsych = initJsPsych();
  const host = await findHost(jsPsych);
  const name = host.address.participant || host.address.PROLIFIC_PID || (await askName());
  const { progress, keep } = progressOf(name, listOf(String(host.address.list ?? name)));
  await script(`lists/${progress.list}.js`);
  const { participant, list, session_id, resumed, answers } = progress;
  const dataOf = (row) => {
    const all = { participant, list, session_id, resumed, ...row };
    if (host.address.simulated) all.simulated = host.address.simulated;
    return Object.fromEntries(Object.entries(all).map(([key, value]) => [key, asText(value)]));
  };
  const file = `faces_${participant.replace(/[^\w-]/g, "_")}_${session_id}`;
  answers.forEach(([response, rt, measured_s], place) => {
    const own = { response, rt, measured_s, trial_type: "html-keyboard-response", time_elapsed: 0 };
    jsPsych.data.get().push({ ...dataOf(trials[place]), ...own });
  });

  // Repeats a screen for as long as S is pressed, and downloads the data each time.
  const offering = (text, choices) => {
    const stimulus = words(text) + words("To save a copy of the data, press S.");
    const saves = (data) => data.last(1).values()[0].response === "s" && (host.download(file), true);
    const timeline = [screenOf(stimulus, { choices: ["s", ...choices], record_data: true })];
    return { timeline, loop_function: saves };
  };
  const rest = trials.slice(answers.length);
  const record = (answer) => {
    answers.push(answer);
    keep();
  };
  const pictures = rest.flatMap((row) => [row.picture, row.first_picture, row.mask_picture, row.sheet]);
  const timeline = [...host.first];
  if (answers.length) {
    const done = `${participant} has already done ${answers.length} of ${trials.length} trials.`;
    timeline.push(offering(`${done} ${settings.go_on}`, [" "]));
  }
  if (rest.length) {
    timeline.push(
      { type: jsPsychPreload, images: [...new Set(pictures.filter(Boolean))], record_data: false },
      { type: jsPsychFullscreen, record_data: false },
      ...sizing(),
      ...rest.flatMap((row) => screensOf(row, dataOf(row), record, host.save)),
    );
  }
  const end = offering("That is the end. Thank you!", []);
  await jsPsych.run([...timeline, ...host.last, { ...end, on_timeline_start: () => host.finish(file) }]);
}

main().catch((error) => {
  document.body.innerHTML = words(`The experiment has stopped: ${error.message}`);
});
