//! Evaluates one CEL expression, and survives whatever a bundle puts in it.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, LazyLock, Once};

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{CallExpr, EntryExpr, Expr, IdedExpr};
use kube_cel::cel::extractors::This;
use kube_cel::cel::{Context, ExecutionError, FunctionContext, Program, Value, functions};

use super::schema;
use crate::memo::Memo;

/// Parsing and evaluating both recurse, so these keep them within the stack.
const MAX_BYTES: usize = 4096;
const MAX_DEPTH: usize = 64;
/// The turns of all loops in one evaluation. The API server has a limit on cost for the same reason.
const MAX_TURNS: u32 = 100_000;
/// No rule can call it, since the name is no identifier.
const TURN: &str = "@turn";

static EXPRESSIONS: LazyLock<Memo<String, Option<Arc<Expression>>>> = LazyLock::new(Memo::default);

static FUNCTIONS: LazyLock<Context<'static>> = LazyLock::new(|| {
    let mut context = Context::default().with_all();
    context.add_function("size", size);
    context.add_function("matches", matches);
    context.add_function(TURN, turn);
    // The library has no types as values, which rules on int-or-string fields compare.
    context.add_function("type", type_of);
    context.add_variable_from_value("int", "int");
    context.add_variable_from_value("string", "string");
    context
});

thread_local! {
    static TURNS_LEFT: Cell<u32> = const { Cell::new(0) };
    static EXPECTS_PANIC: Cell<bool> = const { Cell::new(false) };
}

pub struct Expression {
    tree: IdedExpr,
    pub reads_old_self: bool,
}

impl Expression {
    /// Each text is parsed once in a run. `None` if it cannot be.
    pub fn of(text: &str) -> Option<Arc<Self>> {
        EXPRESSIONS.get(text.into(), || Self::parse(text).map(Arc::new))
    }

    fn parse(text: &str) -> Option<Self> {
        if text.len() > MAX_BYTES {
            return None;
        }
        let program = without_panic(|| Program::compile(text).ok())?;
        let mut tree = program.expression().clone();
        meter(&mut tree, 0)?;
        Some(Self { reads_old_self: tree.references().has_variable("oldSelf"), tree })
    }

    /// `None` unless the result is plainly true or false.
    pub fn holds(&self, scope: &Scope) -> Option<bool> {
        TURNS_LEFT.set(MAX_TURNS);
        match without_panic(|| scope.0.resolve(&self.tree).ok())? {
            Value::Bool(holds) => Some(holds),
            _ => None,
        }
    }
}

/// The functions of Kubernetes, and a value for `self`.
pub struct Scope(Context<'static>);

impl Scope {
    pub fn new(value: Value) -> Self {
        let mut context = FUNCTIONS.new_inner_scope();
        context.add_variable_from_value("self", value);
        Self(context)
    }
}

/// Makes every loop count its turns. `None` if the tree is too deep.
fn meter(tree: &mut IdedExpr, depth: usize) -> Option<()> {
    if depth > MAX_DEPTH {
        return None;
    }
    let parts: Vec<&mut IdedExpr> = match &mut tree.expr {
        Expr::Comprehension(each) => {
            let args = vec![std::mem::take(&mut each.loop_cond)];
            each.loop_cond.expr = Expr::Call(CallExpr { func_name: TURN.into(), target: None, args });
            vec![&mut each.iter_range, &mut each.loop_step]
        }
        Expr::Call(call) => call.target.as_deref_mut().into_iter().chain(&mut call.args).collect(),
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => (map.entries.iter_mut())
            .flat_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                EntryExpr::StructField(field) => vec![&mut field.value],
            })
            .collect(),
        Expr::Select(select) => vec![&mut select.operand],
        Expr::Ident(_) | Expr::Literal(_) => Vec::new(),
        Expr::Struct(_) | Expr::Unspecified => return None,
    };
    parts.into_iter().try_for_each(|part| meter(part, depth + 1))
}

fn turn(call: &FunctionContext, goes_on: bool) -> Result<bool, ExecutionError> {
    TURNS_LEFT.set(TURNS_LEFT.get().checked_sub(1).ok_or_else(|| call.error("too many turns"))?);
    Ok(goes_on)
}

fn type_of(call: &FunctionContext, This(value): This<Value>) -> Result<Value, ExecutionError> {
    match value {
        Value::Int(_) => Ok("int".into()),
        Value::String(_) => Ok("string".into()),
        _ => Err(call.error("only int and string are known")),
    }
}

/// The library counts the bytes of a text, and the API server its characters.
fn size(call: &FunctionContext, This(value): This<Value>) -> Result<i64, ExecutionError> {
    match value {
        Value::String(text) => text.chars().count().try_into().map_err(|error| call.error(error)),
        other => functions::size(call, This(other)),
    }
}

/// The library would compile the pattern for each value, and not as Go does.
#[expect(clippy::needless_pass_by_value, reason = "the library passes arguments so")]
fn matches(
    call: &FunctionContext,
    This(text): This<Arc<String>>,
    pattern: Arc<String>,
) -> Result<bool, ExecutionError> {
    schema::matches(&text, &pattern).ok_or_else(|| call.error("only Go can read the pattern"))
}

/// The library panics on some expressions. Its message is kept quiet too, since it could quote a value.
fn without_panic<T>(work: impl FnOnce() -> Option<T>) -> Option<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !EXPECTS_PANIC.get() {
                report(info);
            }
        }));
    });
    EXPECTS_PANIC.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    EXPECTS_PANIC.set(false);
    result.ok().flatten()
}
