// Plays the videos of each .wa-player against the clock of the longest. A shorter one holds its last frame.
{
  const TICK_MS = 40;
  const SEEK_BEYOND_SECONDS = 0.25;
  const states = new WeakMap();

  const videosOf = (player) => [...player.querySelectorAll("video")].filter((video) => !video.error);

  function seek(player, time) {
    for (const video of videosOf(player)) {
      video.pause();
      video.currentTime = time;
    }
  }

  function start(player) {
    const state = { playing: !matchMedia("(prefers-reduced-motion: reduce)").matches };
    const slider = player.querySelector("input");
    player.querySelector(".wa-controls button").onclick = () => {
      state.playing = !state.playing;
      if (!state.playing) seek(player, Number(slider.value));
    };
    slider.oninput = () => {
      state.playing = false;
      seek(player, Number(slider.value));
    };
    for (const video of videosOf(player)) {
      Object.assign(video, { controls: false, muted: true, preload: "auto" });
      // A host that serves no byte ranges leaves a video unable to seek, unless it is held in memory.
      video.onloadedmetadata = async () => {
        if (!video.src.startsWith("http") || (video.seekable.length && video.seekable.end(0))) return;
        video.src = URL.createObjectURL(await (await fetch(video.src)).blob());
      };
      video.load();
    }
    return states.set(player, state).get(player);
  }

  function tick(player) {
    const all = videosOf(player);
    const hold = () => all.forEach((video) => video.pause());
    if (!player.offsetParent) return hold();
    const { playing } = states.get(player) ?? start(player);
    const button = player.querySelector(".wa-controls button");
    const action = playing ? "Pause" : "Play";
    if (button.textContent !== action) button.textContent = action;
    if (!all.length || all.some((video) => video.seeking || video.readyState < video.HAVE_CURRENT_DATA)) return hold();

    const leader = all.reduce((longest, video) => (video.duration > longest.duration ? video : longest));
    if (playing && leader.ended) return seek(player, 0);
    const now = leader.currentTime;
    Object.assign(player.querySelector("input"), { max: leader.duration, value: now });
    player.querySelector("output").textContent = `${now.toFixed(1)} / ${leader.duration.toFixed(1)} s`;
    if (!playing) return hold();
    for (const video of all) {
      const lag = Math.min(now, video.duration) - video.currentTime;
      // Seeking stalls every video, so a small lag is made up by speed.
      video.playbackRate = 1 + Math.round(10 * Math.max(-0.5, Math.min(0.5, 2 * lag))) / 10;
      if (Math.abs(lag) > SEEK_BEYOND_SECONDS) video.currentTime = now;
      // A pause rejects the promise; the next tick tries again.
      else if (video.paused && !video.ended) video.play().catch(() => {});
    }
  }

  // The app may run this script more than once.
  clearInterval(window.waPlayers);
  window.waPlayers = setInterval(() => document.querySelectorAll(".wa-player").forEach(tick), TICK_MS);
}
