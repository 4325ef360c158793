//! Carrying out effects: the part of the UI that touches runs, files and other programs.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::app::App;
use super::effect::{Draft, Effect};
use super::screens::ScreenId;
use super::terminal::Terminal;
use super::viewer::Viewer;
use crate::analysis::figures::Backdrop;
use crate::analysis::{Keep, Results, Run};
use crate::event::{Command, Overrides, RunKind, Target};
use crate::export::{Disclosure, Format, Redacted, Report};
use crate::failure::{Failure, Result, cause};
use crate::scenario::{edit, source};
use crate::session::{self, RecordTo, Request};
use crate::watch::{self, WatchedRun};

const MOST_BACKDROPS: usize = 4;

pub struct Driver {
    pub app: App,
    pub terminal: Terminal,
    /// The last run that was on screen, whose results are printed when the UI ends.
    pub left: Option<WatchedRun>,
    /// How often the run on screen has been run again.
    pub reruns: usize,
}

fn backdrop(name: String, run: &Run) -> Backdrop {
    Backdrop {
        label: String::new(),
        name,
        header: run.header.clone(),
        curves: Results::of(run).curves,
        first_ink: None,
    }
}

impl Driver {
    /// Carries out an effect. Returns the effect that follows from it, which is usually a message.
    pub fn carry_out(&mut self, effect: Effect) -> Result<Effect> {
        match effect {
            Effect::Suspend => self.terminal.suspend(),
            Effect::Redraw => self.terminal.forget(),
            Effect::ToPicker => {
                self.leave_run();
                self.app.picker.clear_filter();
                self.app.picker.refresh();
            }
            Effect::Start(draft) => self.start(draft)?,
            Effect::Replay(path, overlay) => self.replay(&path, overlay.as_deref())?,
            Effect::Send(host, command) => return Ok(self.send(host, command)),
            Effect::Profile(host, point) => {
                if let Some(Viewer { watch, .. }) = &mut self.app.viewer {
                    match watch.run.header.targets == [Target::Local] {
                        true => watch.profile(host, point),
                        false => self.terminal.lend(|| watch.profile(host, point)),
                    }?;
                }
            }
            Effect::Detach => {
                (self.app.viewer.iter_mut()).try_for_each(|viewer| viewer.watch.detach())?;
                return Ok(Effect::Quit(None));
            }
            Effect::Export(format) => return self.export(format),
            Effect::Save(draft) => {
                let is_original = draft.source.kind == RunKind::Bench;
                let path = save(&draft, if is_original { "" } else { "-edited" })?;
                return Ok(Effect::Tell(format!("Saved {}", path.display())));
            }
            Effect::OpenEditor(draft) => return self.open_editor(&draft),
            Effect::Delete(path) => {
                session::delete(&path)?;
                self.app.picker.refresh();
            }
            for_the_app => return Ok(for_the_app),
        }
        Ok(Effect::Nothing)
    }

    pub fn leave_run(&mut self) {
        if let Some(Viewer { mut watch, .. }) = self.app.viewer.take() {
            watch.leave();
            self.left = Some(watch);
        }
    }

    /// Starts a run. If one is on screen, the new run uses the same hosts, and shows the old one's
    /// curves as a backdrop.
    fn start(&mut self, draft: Box<Draft>) -> Result<()> {
        let (mut source, overrides) = (draft.source, draft.overrides);
        let in_place = source.folder.is_dir();
        if in_place {
            source::load(&mut source, &overrides)?;
        }
        let (mut targets, mut record) = (vec![Target::Local], Some(RecordTo::Default));
        let mut backdrops = Vec::new();
        if let Some(viewer) = &mut self.app.viewer {
            let (watch, earlier) = (&mut viewer.watch, &viewer.backdrops);
            watch.leave();
            backdrops.extend(earlier.iter().rev().take(MOST_BACKDROPS - 1).rev().cloned());
            backdrops.push(backdrop(format!("run {}", self.reruns + 1), &watch.run));
            targets.clone_from(&watch.run.header.targets);
            // A detached run's own header says that it is local.
            let host = watch.recordings.first().and_then(|it| session::host_of(it));
            if let Some(host) = host.filter(|_| targets == [Target::Local]) {
                targets = vec![host];
            }
            if watch.recordings.is_empty() {
                record = None;
            }
        }
        let may_prompt = targets != [Target::Local];
        let request = Request {
            source,
            overrides,
            targets,
            record,
            detach: false,
            seed: None,
            in_place,
        };
        let begin = || session::start(request).map(|it| WatchedRun::new(it, Keep::Bounded));
        let watch = match may_prompt {
            true => self.terminal.lend(begin),
            false => begin(),
        };
        let mut viewer = Viewer::new(watch?, backdrops);
        let before = self.app.viewer.take();
        self.reruns = before.as_ref().map_or(0, |_| self.reruns + 1);
        let screen = before.map(|before| before.screens.current);
        let screen = screen.filter(|it| *it != ScreenId::Result);
        viewer.screens.show(screen.unwrap_or_default());
        self.app.viewer = Some(viewer);
        Ok(())
    }

    fn replay(&mut self, path: &Path, overlay: Option<&Path>) -> Result<()> {
        let mut backdrops = Vec::new();
        if let Some(overlay) = overlay {
            let run = watch::load(&overlay.to_string_lossy(), Keep::Results)?;
            let started = run.header.started.replace('T', " ");
            backdrops.push(backdrop(started.chars().skip(5).take(14).collect(), &run));
        }
        let watch = WatchedRun::replay(&path.to_string_lossy(), Keep::Bounded)?;
        let mut viewer = Viewer::new(watch, backdrops);
        if overlay.is_some() {
            viewer.screens.show(ScreenId::Curves);
        }
        (self.app.viewer, self.reruns) = (Some(viewer), 0);
        Ok(())
    }

    fn send(&mut self, host: Option<usize>, command: Command) -> Effect {
        let session = (self.app.viewer.as_ref()).and_then(|it| it.watch.session.as_ref());
        match session.is_some_and(|session| match host {
            Some(host) => session.send_to(host, command),
            None => session.send(command),
        }) {
            true => Effect::Nothing,
            false => Effect::tell(
                "Nobody is listening: only a detached run takes commands from another terminal.",
            ),
        }
    }

    fn export(&self, format: Format) -> Result<Effect> {
        let Some(viewer @ Viewer { watch, .. }) = &self.app.viewer else {
            return Ok(Effect::Nothing);
        };
        format.check(&watch.run)?;
        // The run on screen may have been thinned, and the recording has not.
        let has_forgotten = watch.run.trials.iter().any(|trial| trial.forgotten > 0);
        let lacks_some =
            format.keep() == Keep::Everything || (format == Format::Json && has_forgotten);
        let file = (watch.recordings.first()).filter(|it| lacks_some && Path::new(it).is_file());
        let whole = file.map(|it| watch::load(it, format.keep())).transpose()?;
        let name = watch.run.header.name();
        let path = unused_path(Path::new(""), name, "", format.extension());
        let caveat = match has_forgotten && lacks_some && whole.is_none() {
            true => {
                ", without the oldest processes, since there is no recording here to read them from"
            }
            false => "",
        };
        let run = whole.unwrap_or_else(|| watch.run.clone());
        let run = Redacted::new(run, Disclosure::default());
        format.save(&Report::of(&run, &viewer.backdrops), &path, || false)?;
        Ok(Effect::Tell(format!("Wrote {}{caveat}", path.display())))
    }

    /// Opens the scenario in the user's editor. A bundled scenario, or one with edits, is saved as a
    /// file first.
    fn open_editor(&mut self, draft: &Draft) -> Result<Effect> {
        let name = Path::new(&draft.source.name).file_name();
        let own_file = draft.source.folder.join(name.unwrap_or_default());
        let path = match (own_file.is_file(), draft.overrides == Overrides::default()) {
            (true, true) => own_file,
            (is_file, _) => save(draft, if is_file { "-edited" } else { "" })?,
        };
        let variable = |name| std::env::var(name).ok().filter(|it| !it.is_empty());
        let editor = variable("VISUAL").or(variable("EDITOR"));
        let editor = editor.as_deref().unwrap_or("vi");
        let (mut command, line) = (std::process::Command::new("sh"), format!("{editor} \"$1\""));
        command.args(["-c", &line, "sh"]).arg(&path);
        let status = self.terminal.lend(|| command.status());
        if !status.is_ok_and(|status| status.success()) {
            let (path, cure) = (path.display(), "set EDITOR to your editor");
            let message = format!("`{editor}` did not open {path}; {cure}");
            return Err(Failure::Missing(message));
        }
        self.app.picker.refresh();
        let mut edited = Draft::of(source::find(&path.to_string_lossy())?);
        let checked = source::load(&mut edited.source, &edited.overrides);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let key = match &mut self.app.viewer {
            Some(viewer) => {
                viewer.draft = Ok(edited);
                "r"
            }
            None => {
                (self.app.picker.filter, self.app.picker.selection.index) = (name.to_string(), 0);
                "Enter"
            }
        };
        checked.map(|_| Effect::Tell(format!("{name} has no mistakes; {key} runs it.")))
    }
}

/// Saves the draft beside the original scenario, so that its relative paths still hold.
fn save(Draft { source, overrides }: &Draft, suffix: &str) -> Result<PathBuf> {
    let text = edit::apply(&source.text, overrides)
        .ok_or_else(|| Failure::Input("the scenario has a mistake; mend it with o".to_owned()))?;
    let path = unused_path(&source.folder, &source.name, suffix, "toml");
    let written =
        std::fs::File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
    let name = path.display();
    written.map_err(|error| Failure::Missing(format!("cannot write {name}: {}", cause(&error))))?;
    Ok(path)
}

/// A path named after a scenario, and numbered if that name is taken.
fn unused_path(folder: &Path, scenario: &str, suffix: &str, extension: &str) -> PathBuf {
    let stem = Path::new(scenario).file_stem().unwrap_or("run".as_ref());
    let paths = (1..u32::MAX).map(|number| match number {
        1 => folder.join(format!("{}{suffix}.{extension}", stem.display())),
        _ => folder.join(format!("{}{suffix}-{number}.{extension}", stem.display())),
    });
    let mut unused = paths.filter(|path| path.symlink_metadata().is_err());
    unused.next().unwrap_or_default()
}
