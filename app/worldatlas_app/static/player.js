// Plays the videos of one container against the clock of the longest. A shorter one holds its last frame.
const TOLERANCE_SECONDS = 0.08;
const TICK_MS = 50;

export default function ({ parentElement, data }) {
  const button = parentElement.querySelector("button");
  const slider = parentElement.querySelector("input");
  const clock = parentElement.querySelector("output");
  let playing = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  let sources = "";

  const videos = () => [...document.querySelectorAll(`.st-key-${data} video`)].filter((video) => !video.error);
  const seek = (time) => videos().forEach((video) => (video.currentTime = time));

  function tick() {
    const all = videos();
    button.textContent = playing ? "Pause" : "Play";
    all.forEach((video) => Object.assign(video, { controls: false, muted: true, playsInline: true }));
    if (!all.length || all.some((video) => video.seeking || video.readyState < video.HAVE_CURRENT_DATA)) {
      return all.forEach((video) => video.pause());
    }
    const leader = all.reduce((longest, video) => (video.duration > longest.duration ? video : longest));
    const shown = all.map((video) => video.src).join();
    if (shown !== sources || (playing && leader.ended)) {
      sources = shown;
      return seek(0);
    }
    const now = leader.currentTime;
    for (const video of all) {
      if (Math.abs(video.currentTime - Math.min(now, video.duration)) > TOLERANCE_SECONDS) video.currentTime = now;
      else if (!playing) video.pause();
      // A pause or a new source rejects the promise; the next tick tries again.
      else if (video.paused && !video.ended) video.play().catch(() => {});
    }
    slider.max = leader.duration;
    slider.value = now;
    clock.textContent = `${now.toFixed(1)} / ${leader.duration.toFixed(1)} s`;
  }

  button.onclick = () => (playing = !playing);
  slider.oninput = () => {
    playing = false;
    seek(Number(slider.value));
  };
  const timer = setInterval(tick, TICK_MS);
  return () => clearInterval(timer);
}
