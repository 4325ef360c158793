//! How each runtime is made to name the code that it makes at run time.

use crate::event::Pid;

/// Makes Erlang's JIT keep frame pointers and write the names of its code.
pub const ERLANG_FLAGS: [&str; 2] = ["+JPperf", "map"];

pub struct Runtime {
    /// The beginning of its program's name.
    program: &'static str,
    /// The variable that it takes options from, and the options.
    pub variable: &'static str,
    pub options: &'static str,
    /// The options change how programs behave, so that a user's one real run does not get them.
    pub is_intrusive: bool,
}

pub const ERLANG: Runtime = Runtime {
    program: "beam",
    variable: "ERL_ZFLAGS",
    options: "+JPperf map",
    is_intrusive: false,
};

pub const OTHERS: [Runtime; 3] = [
    Runtime {
        program: "node",
        variable: "NODE_OPTIONS",
        options: "--perf-basic-prof-only-functions --interpreted-frames-native-stack",
        is_intrusive: false,
    },
    Runtime {
        program: "java",
        variable: "JAVA_TOOL_OPTIONS",
        options: "-XX:+IgnoreUnrecognizedVMOptions -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
        is_intrusive: false,
    },
    // Every call then goes through C, which slows it, and ends very deep recursion with an error.
    Runtime {
        program: "python",
        variable: "PYTHONPERFSUPPORT",
        options: "1",
        is_intrusive: true,
    },
];

/// Newer versions of Node write a log beside the perf map, and take no option to stop that. One that
/// the user has asked for stays.
pub fn litter(pid: Pid, program: &str, arguments: &[String]) -> Option<String> {
    let is_asking = |it: &String| it.starts_with("--prof") || it.starts_with("--log");
    (program.starts_with("node") && !arguments.iter().any(is_asking)).then_some(())?;
    let folder = std::fs::read_link(format!("/proc/{pid}/cwd")).ok()?;
    Some(format!(
        "{}/isolate-*-{pid}-v8.log",
        glob::Pattern::escape(folder.to_str()?)
    ))
}

/// Why a program's functions have no names, and the cure.
pub fn no_names(program: &str) -> String {
    let runtime = (OTHERS.iter().chain([&ERLANG])).find(|it| program.starts_with(it.program));
    let cure = match runtime {
        Some(Runtime {
            program: "java", ..
        }) => ". Start it with -XX:+PreserveFramePointer, and run `jcmd PID Compiler.perfmap` before the profile ends".to_owned(),
        Some(Runtime {
            variable, options, ..
        }) => format!(". Start it with {variable}='{options}'"),
        None => String::new(),
    };
    format!("Code that {program} made at run time has no names, since it wrote no perf map{cure}.")
}
