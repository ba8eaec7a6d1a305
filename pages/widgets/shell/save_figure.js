// The SVG and PNG buttons press Plotly's own download button, which knows one format at a time.
window.saveFigure ??= (event) => {
  const format = event.target.dataset?.save;
  const plot = format && event.target.closest("[data-testid=stVerticalBlock]").querySelector(".js-plotly-plot");
  if (!plot) return;
  Object.assign(plot._context.toImageButtonOptions, { format, scale: format === "png" ? 3 : 1 });
  plot.querySelector(".modebar-btn[data-title^=Download]").click();
};
document.addEventListener("click", window.saveFigure);
