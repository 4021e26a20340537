def writer(result, input_data):
    """Runs on the writer's yields. What it returns takes their place."""
    return {"letter": f"{result['letter']}\n\nReference: {input_data.get('order', 'none')}"}
